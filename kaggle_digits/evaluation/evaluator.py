"""Score a run on labelled images or on its validation set."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from kaggle_digits.data.dataset import ImageDataset
from kaggle_digits.data.io.cells import normalize_integer
from kaggle_digits.data.readers.discovery import DatasetSource
from kaggle_digits.data.readers.image_directory import ImageDirectory, get_split_name
from kaggle_digits.errors import DigitsError
from kaggle_digits.inference.prediction import load_dataset_for_run, predict_source
from kaggle_digits.metrics.confusion import ConfusionSummary, compute_confusion_matrix, summarize_confusion_matrix
from kaggle_digits.store.run import Run
from kaggle_digits.store.workspace import Workspace

VALIDATION_SPLIT_NAMES = ("val", "dev", "eval")


class Evaluation(ConfusionSummary):
    """A run's scores on one set of images."""

    run: str
    seen_in_training: int  # Images that are also in the run's training dataset.
    unknown_classes: list[str]  # Classes of the images that the run does not have.


def evaluate_validation_set(run: Run) -> Evaluation:
    """Score `run` with its stored validation probabilities.

    Raises:
        DigitsError: If the run has no validation set.
    """
    arrays = run.arrays
    if not len(arrays.validation_indices):
        raise DigitsError(f"{run.name} has no validation set (holdout=0). Give labelled images to evaluate it on.")
    predicted_labels = arrays.validation_probabilities.argmax(axis=1)
    matrix = compute_confusion_matrix(predicted_labels, arrays.validation_labels, len(run.record.classes))
    summary = summarize_confusion_matrix(matrix, run.record.classes)
    return {"run": run.name, **summary, "seen_in_training": 0, "unknown_classes": []}


def evaluate_source(workspace: Workspace, run: Run, source: DatasetSource) -> Evaluation:
    """Score a run on labelled images. An unreadable image, or one of an unknown class, counts as an error.

    Args:
        workspace: The workspace whose cache is used.
        run: A trained run or an ensemble.
        source: The images and their labels.

    Raises:
        DigitsError: If `source` has no labels, or is transposed or otherwise unlike the training images.
    """
    dataset = load_dataset_for_run(workspace, run, source)
    source_classes, source_labels = _get_source_labels(dataset, source, run.record.classes)
    matched_classes = _match_class_names(source_classes, run.record.classes)
    unknown_classes = [name for name in matched_classes if name not in run.record.classes]
    classes = [*run.record.classes, *unknown_classes]
    true_labels = np.array([classes.index(name) for name in matched_classes])[source_labels]

    predicted_labels = predict_source(workspace, run, source, dataset, true_labels).argmax(axis=1)
    is_readable = ~dataset.problem_mask
    matrix = compute_confusion_matrix(predicted_labels[is_readable], true_labels[is_readable], len(classes))
    unanswered_counts = np.bincount(true_labels[~is_readable], minlength=len(classes))
    return {
        "run": run.name,
        **summarize_confusion_matrix(matrix, classes, unanswered_counts),
        "seen_in_training": int(np.isin(dataset.fingerprints, run.arrays.fingerprints).sum()),
        "unknown_classes": unknown_classes,
    }


def discover_labeled_split(workspace: Workspace, path: Path) -> DatasetSource:
    """Return the test split if it has labels. Otherwise return a directory's validation split, or the train table.

    Args:
        workspace: The workspace whose cache is used.
        path: Any source.
    """
    loader = workspace.loader
    test_source = loader.discover_source(path, "test")
    content = test_source.content
    if isinstance(content, ImageDirectory):
        has_validation_split = any(
            get_split_name(name) in VALIDATION_SPLIT_NAMES for name in content.image_counts_by_split
        )
        if content.labels is None and has_validation_split:
            return loader.discover_source(path, "val")
    elif loader.load_dataset(test_source).labels is None:
        return loader.discover_source(path, "train")
    return test_source


def _get_source_labels(
    dataset: ImageDataset, source: DatasetSource, run_classes: Sequence[str]
) -> tuple[Sequence[str], np.ndarray]:
    """Return the source's class names, and each image's index in them."""
    if dataset.labels is not None:
        return dataset.classes, dataset.labels
    content = source.content
    # A single class directory labels its images with its own name.
    if isinstance(content, ImageDirectory) and not content.unlabeled_files and content.wrapper_directory in run_classes:
        return [content.wrapper_directory], np.zeros(len(dataset), int)
    raise DigitsError(f"{source.unlabeled_reason} `kaggle-digits predict` labels such images.")


def _match_class_names(source_classes: Sequence[str], run_classes: Sequence[str]) -> list[str]:
    """Return each of `source_classes` in the run's spelling, such as `6` for `06`, or unchanged if it is unknown."""
    run_classes_by_key = {_normalize_class_name(name): name for name in run_classes}
    return [
        name if name in run_classes else run_classes_by_key.get(_normalize_class_name(name), name)
        for name in source_classes
    ]


def _normalize_class_name(name: str) -> str:
    return normalize_integer(name) or name.casefold()
