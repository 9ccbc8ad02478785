"""The options and output of `inspect`, `predict` and `evaluate`."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import kaggle_digits as api
from kaggle_digits.cli import output
from kaggle_digits.cli.app import PresetOption, RunArgument, SettingsOption, parse_settings, register_command
from kaggle_digits.utils.formatting import format_size, format_truncated_list

if TYPE_CHECKING:
    from kaggle_digits.api.images import EvaluateResult, InspectResult, PredictResult

MAX_PRINTED_PREDICTIONS = 30
MAX_PRINTED_MATRIX_CLASSES = 20
MIN_PRINTED_P_VALUE = 1e-16
SOURCE_HELP = "A pixel CSV, IDX file, image, directory or zip."

# The header of each key of `ClassMetrics`, in two tables so that each fits a terminal.
CLASS_METRIC_TABLES = (
    {
        "count": "Images",
        "sensitivity": "Sensitivity",
        "specificity": "Specificity",
        "precision": "Precision",
        "f1": "F1",
    },
    {
        "negative_predictive_value": "Neg. pred. value",
        "prevalence": "Prevalence",
        "detection_rate": "Detection rate",
        "detection_prevalence": "Detection prevalence",
        "balanced_accuracy": "Balanced accuracy",
    },
)


def _print_lines(lines: Iterable[str]) -> None:
    """Print text that may contain file or class names, without control characters."""
    for line in lines:
        print(output.to_plain_text(line))


def _format_size_range(sizes: Mapping[str, list[int]]) -> str:
    if sizes["smallest"] == sizes["median"] == sizes["largest"]:
        return format_size(sizes["median"])
    return ", ".join(f"{name} {format_size(size)}" for name, size in sizes.items())


def _print_inspect_result(result: "InspectResult", workspace: Path) -> None:
    from kaggle_digits.data.preprocessing.preprocessor import Preprocessor

    _print_lines([*result["remarks"], f"{result['source']}: {result['count']:,} images"])
    overlap_count = result["in_test_set"]
    output.print_fields(
        {
            "Height x width": _format_size_range(result["sizes"]),
            "Preprocessed": Preprocessor(result["preparation"], tuple(result["shape"])),
            "Classes": len(result["classes"]) or "none: the images have no labels",
            "Duplicates": f"{result['duplicates']:,}",
            "Conflicting labels": format_truncated_list(result["conflicting"]) or None,
            "In the test set": f"{overlap_count:,}, which training drops" if overlap_count else overlap_count,
            "No single digit": format_truncated_list([problem["id"] for problem in result["problems"]]) or None,
        }
    )
    if result["classes"]:
        print()
        rows = [[name, f"{count:,}", f"{result['shares'][name]:.1%}"] for name, count in result["classes"].items()]
        output.print_table(["Class", "Images", "Fraction"], rows)
    if result["out"]:
        print(f"\nWrote samples to {output.shorten_path(result['out'])}.")
    else:
        print("\n--out samples.png draws samples, plain and augmented.")


@register_command(_print_inspect_result)
def inspect(
    workspace: Path,
    source: Annotated[Path | None, Argument(help=f"{SOURCE_HELP} By default the workspace's train.csv.")] = None,
    out: Annotated[Path | None, Option(metavar="FILE", help="Draw samples, plain and augmented.")] = None,
    preset: PresetOption = None,
    settings: SettingsOption = None,
    side: Annotated[str, Option(metavar="S", help="Of a predefined split: train, test or all.")] = "train",
) -> "InspectResult":
    """Count a source's classes, sizes, duplicates and overlap with the test set."""
    return api.inspect(source, out, preset=preset, settings=parse_settings(settings), side=side, workspace=workspace)


def _print_predict_result(result: "PredictResult", workspace: Path) -> None:
    predictions = result["predictions"]
    failures = [prediction for prediction in predictions if "problem" in prediction]
    _print_lines(result["remarks"])
    rows = [
        [prediction["id"], prediction["label"], prediction["confidence"]]
        for prediction in predictions[:MAX_PRINTED_PREDICTIONS]
    ]
    output.print_table(["Id", "Label", "Confidence"], rows)
    _print_lines(f"{failure['id']}: {failure['problem']}" for failure in failures[:MAX_PRINTED_PREDICTIONS])
    if len(failures) > MAX_PRINTED_PREDICTIONS:
        print(f"{len(failures):,} images in all got no label. --json lists them.")

    if result["out"]:
        message = f"Wrote {len(predictions) - len(failures):,} labels to {output.shorten_path(result['out'])}"
        if failures:
            message += f", and {len(failures):,} rows without one"
        print(f"{message}.")
    elif len(predictions) > MAX_PRINTED_PREDICTIONS:
        print(f"These are {MAX_PRINTED_PREDICTIONS} of {len(predictions):,}. --out FILE writes them all.")
    if result["seen"]:
        print(f"Drew what the network saw in {output.shorten_path(result['seen'])}.")


@register_command(_print_predict_result)
def predict(
    workspace: Path,
    run: RunArgument,
    source: Annotated[Path, Argument(help=SOURCE_HELP)],
    out: Annotated[Path | None, Option(metavar="FILE", help="Write the labels in the form of a submission.")] = None,
    seen: Annotated[Path | None, Option(metavar="FILE", help="Save a figure of what the network saw.")] = None,
) -> "PredictResult":
    """Label images with a run."""
    return api.predict(run, source, out, seen=seen, workspace=workspace)


def _list_evaluation_warnings(result: "EvaluateResult") -> list[str]:
    warnings = []
    if result["seen_in_training"]:
        warnings.append(
            f"{result['seen_in_training']:,} of these images are in the run's training data, which inflates its score."
        )
    if result["unanswered"]:
        warnings.append(f"{result['unanswered']:,} images show no single digit, and count as wrong.")
    if result["unknown_classes"]:
        class_names = ", ".join(result["unknown_classes"])
        warnings.append(f"The run does not know the classes {class_names}, so their images count as wrong.")
    return warnings


def _print_confusion_matrix(matrix: list[list[int]], classes: list[str]) -> None:
    if len(classes) > MAX_PRINTED_MATRIX_CLASSES:
        print(f"\nThe confusion matrix of {len(classes):,} classes is too wide to print. --json has it.")
        return
    print("\nRows are predictions, and columns the true classes.")
    output.print_table(["", *classes], [[name, *counts] for name, counts in zip(classes, matrix, strict=True)])


def _print_class_metrics(metrics_by_class: Mapping[str, Mapping[str, object]]) -> None:
    for headers_by_key in CLASS_METRIC_TABLES:
        print()
        rows = [[name, *(metrics[key] for key in headers_by_key)] for name, metrics in metrics_by_class.items()]
        output.print_table(["Class", *headers_by_key.values()], rows)


def _print_evaluate_result(result: "EvaluateResult", workspace: Path) -> None:
    _print_lines([*result["remarks"], f"Run {result['run']} on {result['count']:,} images"])
    low, high = result["accuracy_interval"]
    p_value = result["p_value"]
    output.print_fields(
        {
            "Accuracy": result["accuracy"],
            "95% interval": f"{low:.5f} to {high:.5f}",
            "No-information rate": result["no_information_rate"],
            "p-value against it": f"{p_value:.2g}" if p_value > MIN_PRINTED_P_VALUE else f"below {MIN_PRINTED_P_VALUE}",
            "Kappa": result["kappa"],
        }
    )
    _print_lines(_list_evaluation_warnings(result))
    _print_confusion_matrix(result["confusion"], result["classes"])
    _print_class_metrics(result["per_class"])


@register_command(_print_evaluate_result)
def evaluate(
    workspace: Path,
    run: RunArgument,
    source: Annotated[Path | None, Argument(help=f"{SOURCE_HELP} It needs labels.")] = None,
) -> "EvaluateResult":
    """Score a run on labelled images, or on its validation set."""
    return api.evaluate(run, source, workspace=workspace)
