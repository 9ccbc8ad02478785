"""The commands that describe images, label them, and score the labels."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypedDict

import numpy as np

from kaggle_digits.api.arguments import StrPath, to_optional_path
from kaggle_digits.api.output_kinds import FIGURE, SUBMISSION
from kaggle_digits.api.output_paths import check_output_path, check_submission_ids
from kaggle_digits.competition.leak_check import reject_test_overlap
from kaggle_digits.config.loading import load_preset
from kaggle_digits.data.dataset import ImageDataset
from kaggle_digits.data.readers.image_directory import ImageDirectory
from kaggle_digits.errors import DigitsError
from kaggle_digits.evaluation.evaluator import (
    Evaluation,
    discover_labeled_split,
    evaluate_source,
    evaluate_validation_set,
)
from kaggle_digits.evaluation.inspection import DatasetSummary, summarize_dataset
from kaggle_digits.inference.prediction import ImagePrediction, list_predictions, load_dataset_for_run, predict_source
from kaggle_digits.reporting.plotting import save_figure
from kaggle_digits.reporting.sample_figures import draw_predictions, draw_samples
from kaggle_digits.store import run_store
from kaggle_digits.store.run import Run
from kaggle_digits.store.workspace import Workspace
from kaggle_digits.submission.template import render_predictions
from kaggle_digits.training.options import PHOTO_PRESET, TrainingOptions
from kaggle_digits.utils import files

SPLITS = ("train", "test", "all")


class InspectResult(DatasetSummary):
    source: str
    preparation: str  # The kind of preprocessor.
    preset: str  # The preset whose augmentation `out` shows.
    sides: dict[str, int] | None  # The image count of each directory of a predefined split.
    remarks: list[str]
    out: str | None


class PredictResult(TypedDict):
    predictions: list[ImagePrediction]
    out: str | None
    seen: str | None
    remarks: list[str]


class EvaluateResult(Evaluation):
    remarks: list[str]


def inspect(
    source: StrPath | None = None,
    out: StrPath | None = None,
    *,
    preset: str | None = None,
    settings: Mapping[str, Any] | None = None,
    side: str = "train",
    workspace: StrPath = ".",
) -> InspectResult:
    """Count a source's classes, sizes, duplicates and overlap with the test set.

    Args:
        source: A pixel CSV, IDX file, image, directory or zip. By default the workspace's table for `side`.
        out: Where to write a figure of samples, before and after augmentation.
        preset: The preset whose preprocessing and augmentation apply. By default one that suits the images.
        settings: Recipe keys to override, as with `--set`.
        side: Which part of a predefined split to read: `train`, `test` or `all`.
        workspace: The workspace's directory.
    """
    active_workspace = Workspace(workspace)
    source_path = to_optional_path(source)
    settings = settings or {}
    if side not in SPLITS:
        raise DigitsError(f"--side takes one of {', '.join(SPLITS)}, but got {side!r}.")
    recipe = TrainingOptions(preset, settings=settings).resolve_recipe()
    figure_path = check_output_path(out, FIGURE, active_workspace, [source_path] if source_path else [])
    location = source_path or active_workspace.find_table("test" if side == "test" else "train")
    if location is None:
        raise active_workspace.create_missing_data_error("train.csv")

    loader = active_workspace.loader
    dataset_source = loader.discover_source(location, side)
    preprocessor = loader.choose_preprocessor(dataset_source, recipe.prepare, recipe.size)
    dataset = loader.load_dataset(dataset_source, preprocessor)
    if not preset:
        preset = PHOTO_PRESET if preprocessor.is_for_photos else "default"
    if figure_path:
        augmentation = load_preset(preset).changed(settings).augment
        save_figure(draw_samples(dataset, augmentation, preset), figure_path)

    split_counts = None
    warnings = list(dataset_source.warnings)
    if isinstance(dataset_source.content, ImageDirectory):
        split_counts = dataset_source.content.image_counts_by_split or None
        if dataset_source.content.unlabeled_files:
            warnings.append(dataset_source.unlabeled_reason)
    return {
        **summarize_dataset(dataset, active_workspace.load_table("test"), active_workspace.cache_directory),
        "source": str(location),
        "preparation": preprocessor.kind,
        "preset": preset,
        "sides": split_counts,
        "remarks": warnings,
        "out": _format_optional_path(figure_path),
    }


def predict(
    run: str, source: StrPath, out: StrPath | None = None, *, seen: StrPath | None = None, workspace: StrPath = "."
) -> PredictResult:
    """Label images with a run.

    Args:
        run: The run's name or directory.
        source: A pixel CSV, IDX file, image, directory or zip.
        out: Where to write the labels, in the format of a submission.
        seen: Where to write a figure of the preprocessed images with their predictions.
        workspace: The workspace's directory.
    """
    active_workspace = Workspace(workspace)
    source_path = Path(source).expanduser()
    selected_run = run_store.find_run(active_workspace.runs_directory, run)
    dataset_source = active_workspace.loader.discover_source(source_path, "test")
    output_path = to_optional_path(out)
    # Listing a large directory is slow, and only an existing file can be one of the source's.
    source_files = dataset_source.list_files() if output_path and output_path.exists() else set()
    check_output_path(output_path, SUBMISSION, active_workspace, source_files)
    figure_path = check_output_path(seen, FIGURE, active_workspace, [source_path])
    if output_path and figure_path and output_path.resolve() == figure_path.resolve():
        raise DigitsError(f"--out and --seen need different files, but both are {output_path}.")

    dataset = load_dataset_for_run(active_workspace, selected_run, dataset_source)
    probabilities = predict_source(active_workspace, selected_run, dataset_source, dataset)
    predictions = list_predictions(dataset, selected_run.record.classes, probabilities)
    if output_path:
        _write_predictions(output_path, predictions, dataset, selected_run, active_workspace)
    if figure_path:
        save_figure(draw_predictions(dataset, predictions), figure_path)
    return PredictResult(
        predictions=predictions,
        out=_format_optional_path(output_path),
        seen=_format_optional_path(figure_path),
        remarks=dataset_source.warnings,
    )


def evaluate(run: str, source: StrPath | None = None, *, workspace: StrPath = ".") -> EvaluateResult:
    """Score a run on labelled images.

    Args:
        run: The run's name or directory.
        source: A labelled pixel CSV, IDX file, directory or zip. By default the run's validation set.
        workspace: The workspace's directory.
    """
    active_workspace = Workspace(workspace)
    selected_run = run_store.find_run(active_workspace.runs_directory, run)
    source_path = to_optional_path(source)
    if source_path is None:
        return {**evaluate_validation_set(selected_run), "remarks": []}
    dataset_source = discover_labeled_split(active_workspace, source_path)
    return {**evaluate_source(active_workspace, selected_run, dataset_source), "remarks": dataset_source.warnings}


def _write_predictions(
    path: Path, predictions: Sequence[ImagePrediction], dataset: ImageDataset, run: Run, workspace: Workspace
) -> None:
    """Write a submission, and record it in the run so that `submit` can trace the file and check the run."""
    labels = ["" if prediction["label"] is None else str(prediction["label"]) for prediction in predictions]
    text = render_predictions(dataset.ids, labels, workspace.load_matching_template(dataset.digest, dataset.ids))
    check_submission_ids(path, text, workspace)
    is_traceable = run.directory.resolve().parent == workspace.runs_directory.resolve()
    test_dataset = workspace.load_table("test")
    is_test_set = test_dataset is not None and test_dataset.digest == dataset.digest
    has_test_ids = test_dataset is not None and np.array_equal(test_dataset.ids, dataset.ids)
    try:
        run.record_output(text, test_dataset if is_test_set and has_test_ids else None)
    except files.WriteError:
        is_traceable = False

    if is_test_set and not is_traceable:
        reject_test_overlap(workspace, run)  # `submit` will not find the run, so its check happens here.
    files.write_text(path, text)


def _format_optional_path(path: Path | None) -> str | None:
    return str(path.absolute()) if path else None
