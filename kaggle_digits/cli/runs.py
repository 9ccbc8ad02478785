"""Options and output of the commands in `api.runs`."""

import json
import textwrap
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument

import kaggle_digits as api
from kaggle_digits.cli import output
from kaggle_digits.cli.app import register_command
from kaggle_digits.cli.scores import format_score_difference

if TYPE_CHECKING:
    from kaggle_digits.api.runs import RunRow, ScoredComparisonRow

MAX_SETTING_WIDTH = 60
LAYER_SIZE_KEYS = ("filters", "units", "rate", "size")  # The first that a layer has is shown with its type.


def print_runs(rows: "list[RunRow]", workspace: Path) -> None:
    if not rows:
        print("There are no runs yet. `kaggle-digits train` makes one.")
        return
    output.print_table(["Run", "Preset", "Validation", "Public", "Training"], map(_format_run_cells, rows))


def _format_run_cells(row: "RunRow") -> list[object]:
    training_time = None if row["train_seconds"] is None else f"{row['train_seconds']:.1f} s"
    return [row["run"], row["preset"], row["validation_accuracy"], row["public_score"], training_time]


@register_command(print_runs)
def runs(workspace: Path) -> "list[RunRow]":
    """List the runs, with their scores."""
    return api.runs(workspace=workspace)


def print_comparison(rows: "list[ScoredComparisonRow]", workspace: Path) -> None:
    titles = ["Run", "Validation", "Public", "Difference on shared images", "Test labels that differ"]
    output.print_table(titles, map(_format_comparison_cells, rows))

    print()
    baseline_row, *other_rows = rows
    for row in other_rows:
        text = _describe_paired_test(row)
        if not row["same_data"]:
            text += " They were trained on different data."
        print(output.to_plain_text(text))

    print()
    if not baseline_row["recipe"]:
        print("The recipes are the same.")
        return
    cells = [[key, *(_format_setting(row["recipe"][key]) for row in rows)] for key in baseline_row["recipe"]]
    output.print_table(["Recipe", *(row["run"] for row in rows)], cells)


def _format_comparison_cells(row: "ScoredComparisonRow") -> list[object]:
    disagreements = None
    if row["test_disagreements"] is not None:
        disagreements = f"{row['test_disagreements']:,} of {row['test_count']:,}"
    difference = format_score_difference(row["difference"])
    return [row["run"], row["validation_accuracy"], row["public_score"], difference, disagreements]


def _describe_paired_test(row: "ScoredComparisonRow") -> str:
    run = row["run"]
    baseline = row["baseline"]
    if row["difference"] is None:
        return f"{run} and {baseline} have no validation image in common, so the difference cannot be tested."
    if not row["significant"]:
        conclusion = f"{run} does not differ significantly from {baseline}"
    elif row["difference"] > 0:
        conclusion = f"{run} is better than {baseline}"
    else:
        conclusion = f"{baseline} is better than {run}"
    return (
        f"{conclusion} (p = {row['adjusted_p_value']:.2g}). Of {row['shared_count']:,} shared validation images, "
        f"{row['wins']:,} are correct only in {run}, and {row['losses']:,} only in {baseline}."
    )


def _format_setting(value: object) -> str | None:
    """Return a short form of a recipe's value."""
    if value is None:
        return None
    if isinstance(value, list) and value and all(isinstance(layer, dict) for layer in value):
        return " ".join(map(_format_layer, value))
    return textwrap.shorten(json.dumps(value, ensure_ascii=False).strip('"'), MAX_SETTING_WIDTH)


def _format_layer(layer: Mapping[str, object]) -> str:
    size = next((layer[key] for key in LAYER_SIZE_KEYS if key in layer), "")
    return f"{layer['type']}{size}"


@register_command(print_comparison)
def compare(
    workspace: Path, runs: Annotated[list[str], Argument(help="Two or more runs; the first is the baseline.")]
) -> "list[ScoredComparisonRow]":
    """Test whether runs differ significantly, and show how they differ."""
    return api.compare(runs, workspace=workspace)
