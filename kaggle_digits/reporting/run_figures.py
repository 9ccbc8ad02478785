"""The figures of one run's report, each with its title and description."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

import numpy as np
from matplotlib.figure import Figure

from kaggle_digits.data.augmentation import preview_augmentation
from kaggle_digits.evaluation.history import NetworkHistory, collect_histories
from kaggle_digits.evaluation.perturbations import CURVES, SWEEPS
from kaggle_digits.evaluation.run_analysis import RunAnalysis
from kaggle_digits.metrics.confusion import ConfusionSummary
from kaggle_digits.reporting.charts.classification import (
    MAX_ANNOTATED_CLASSES,
    MAX_CLASS_METRIC_ROWS,
    MAX_NAMED_CLASSES,
    draw_calibration,
    draw_class_distribution,
    draw_class_metrics,
    draw_confusion_matrix,
)
from kaggle_digits.reporting.charts.robustness import draw_accuracy_curve, draw_probability_sweep
from kaggle_digits.reporting.charts.training import draw_training_curves
from kaggle_digits.reporting.figure_spec import MAX_GRID_IMAGES, FigureSpec, ImageGrid, describe_grid_selection

SAMPLE_COUNT = 20  # Divided among the classes, with at least one for each.
MAX_SAMPLED_CLASSES = 100
AUGMENTED_ROW_COUNT = 4
AUGMENTATIONS_PER_IMAGE = 5


def list_run_figures(analysis: RunAnalysis) -> list[FigureSpec]:
    """Return the figures for which `analysis` has the data. This draws nothing, and loads no model."""
    return [
        _create_class_figure(analysis),
        *_iter_sample_figures(analysis),
        *iter_training_figures(collect_histories(analysis.run, analysis.name)),
        *_iter_metric_figures(analysis),
        *_iter_mistake_figures(analysis),
        *_iter_probe_figures(analysis),
    ]


def iter_training_figures(histories_by_run: Mapping[str, Sequence[NetworkHistory]]) -> Iterator[FigureSpec]:
    """Yield the figures `loss` and `accuracy`, each if it was recorded.

    Args:
        histories_by_run: Each run's name, and the history of each of its networks.
    """
    all_histories = [history for histories in histories_by_run.values() for history in histories]
    has_several_networks = any(len(histories) > 1 for histories in histories_by_run.values())
    suffix = " Each network has its own line." if has_several_networks else ""

    if all_histories:
        description = "How far the predictions were from the labels as training went on: lower is better."
        if any(len(history.loss.validation) for history in all_histories):
            description += " A validation loss that climbs while the training loss falls is a sign of overfitting."
        else:
            description += " Only the training loss was recorded."
        curves = {name: [history.loss for history in histories] for name, histories in histories_by_run.items()}
        yield FigureSpec("loss", "Loss", description + suffix, partial(draw_training_curves, curves, "loss"))

    if any(len(history.accuracy.training) for history in all_histories):
        description = (
            "The fraction of correct predictions. "
            "Augmentation and dropout make training harder, so its line can lie lower."
        )
        curves = {name: [history.accuracy for history in histories] for name, histories in histories_by_run.items()}
        draw = partial(draw_training_curves, curves, "accuracy")
        yield FigureSpec("accuracy", "Accuracy", description + suffix, draw)


def _create_class_figure(analysis: RunAnalysis) -> FigureSpec:
    labels = analysis.run.arrays.labels
    image_counts = np.bincount(labels, minlength=len(analysis.classes))
    description = (
        f"How the {len(labels):,} images divide among the {len(analysis.classes)} classes. "
        f"The commonest has {image_counts.max():,} and the rarest {image_counts.min():,}."
    )
    draw = partial(draw_class_distribution, analysis.classes, image_counts)
    return FigureSpec("classes", "Class distribution", description, draw)


def _iter_sample_figures(analysis: RunAnalysis) -> Iterator[FigureSpec]:
    if not analysis.dataset:
        return
    pixels = analysis.dataset.pixels
    labels = analysis.run.arrays.labels
    order = np.random.default_rng(0).permutation(len(labels))

    sampled_labels = np.unique(labels)[:MAX_SAMPLED_CLASSES]
    samples_per_class = max(1, SAMPLE_COUNT // len(sampled_labels))
    indices = np.concatenate([order[labels[order] == label][:samples_per_class] for label in sampled_labels])
    captions = [[analysis.classes[label]] for label in labels[indices]]
    description = "Images drawn at random from each class, as the network is given them."
    yield FigureSpec("samples", "Samples", description, ImageGrid(pixels[indices], captions, column_count=10))

    if analysis.run.recipe is None:
        return
    column_count = 1 + AUGMENTATIONS_PER_IMAGE
    originals = pixels[order[:AUGMENTED_ROW_COUNT]]
    repeated = np.repeat(originals, column_count, axis=0)
    augmented = preview_augmentation(repeated, analysis.run.recipe.augment)
    augmented[::column_count] = originals
    if (augmented != repeated).any():
        captions = [["original" if index % column_count == 0 else ""] for index in range(len(augmented))]
        description = "Training changes each image a little every time, so the network cannot memorise the images."
        yield FigureSpec("augmented", "Augmented samples", description, ImageGrid(augmented, captions, column_count))


def _iter_metric_figures(analysis: RunAnalysis) -> Iterator[FigureSpec]:
    metrics = analysis.metrics
    if metrics:
        yield from _iter_confusion_figures(np.array(metrics["confusion"]), analysis.classes)
        yield _create_class_metric_figure(metrics)
        yield _create_calibration_figure(analysis, metrics["accuracy"])


def _iter_confusion_figures(matrix: np.ndarray, classes: Sequence[str]) -> Iterator[FigureSpec]:
    error_counts = matrix.copy()
    np.fill_diagonal(error_counts, 0)
    # The (predicted, true) pairs that occur as errors, the most frequent first.
    ranked_cells = np.argsort(-error_counts, axis=None, kind="stable")[: np.count_nonzero(error_counts)]
    error_pairs = np.transpose(np.unravel_index(ranked_cells, matrix.shape))

    description = "Correct predictions lie on the blue diagonal, and each orange square is a kind of mistake. "
    if len(error_pairs):
        predicted_label, true_label = error_pairs[0]
        description += (
            f"The commonest is “{classes[true_label]}” taken for “{classes[predicted_label]}” "
            f"({error_counts.max():,} of {error_counts.sum():,})."
        )
    else:
        description += "There are none."
    yield FigureSpec("confusion", "Confusion", description, partial(draw_confusion_matrix, matrix, classes))

    if len(classes) > MAX_NAMED_CLASSES and len(error_pairs):
        confused_labels = list(dict.fromkeys(error_pairs.ravel().tolist()))
        labels = sorted(confused_labels[:MAX_ANNOTATED_CLASSES])
        draw = partial(draw_confusion_matrix, matrix[np.ix_(labels, labels)], [classes[label] for label in labels])
        yield FigureSpec("confusion_close_up", "Confusion, up close", "The classes of the commonest mistakes.", draw)


def _create_class_metric_figure(metrics: ConfusionSummary) -> FigureSpec:
    shows_all_classes = len(metrics["classes"]) <= MAX_CLASS_METRIC_ROWS
    title = "Class by class" if shows_all_classes else f"The {MAX_CLASS_METRIC_ROWS} weakest classes"
    description = (
        "Sensitivity is the fraction of a class's images that were recognised. "
        "Precision is the fraction of the predictions of that class that were correct."
    )
    return FigureSpec("per_class", title, description, partial(draw_class_metrics, metrics["per_class"]))


def _create_calibration_figure(analysis: RunAnalysis, accuracy: float) -> FigureSpec:
    probabilities_by_name = {"as trained": analysis.probabilities}
    description = (
        f"Its mean confidence is {analysis.probabilities.max(axis=1).mean():.1%}, and its accuracy {accuracy:.1%}. "
        "Above the diagonal it is underconfident, and below it overconfident. Larger dots hold more images."
    )
    if analysis.calibrated_probabilities is not None:
        probabilities_by_name["calibrated"] = analysis.calibrated_probabilities
        description += " Orange is after temperature scaling."
    draw = partial(draw_calibration, probabilities_by_name, analysis.true_labels)
    return FigureSpec("calibration", "Calibration", description, draw)


def _iter_mistake_figures(analysis: RunAnalysis) -> Iterator[FigureSpec]:
    """Yield the grids of misclassified images and of suspect labels, each if it has any."""
    if not analysis.dataset or not analysis.has_validation_set:
        return
    pixels = analysis.dataset.pixels

    indices = analysis.misclassified_indices[:MAX_GRID_IMAGES]
    if len(indices):
        captions = [
            [
                f"is {analysis.classes[analysis.true_labels[index]]}",
                f"said {analysis.classes[analysis.predicted_labels[index]]}",
                f"{analysis.probabilities[index].max():.0%} sure",
            ]
            for index in indices
        ]
        selection = describe_grid_selection(len(analysis.misclassified_indices), "validation images that it got wrong")
        description = f"{selection}, starting with the highest confidence."
        grid = ImageGrid(pixels[analysis.validation_indices[indices]], captions)
        yield FigureSpec("mistakes", "Most confident mistakes", description, grid)

    suspects = analysis.suspects[:MAX_GRID_IMAGES]
    if suspects:
        captions = [
            [f"label {suspect['label']}", f"seems {suspect['predicted']}", f"id {suspect['id']}"]
            for suspect in suspects
        ]
        selection = describe_grid_selection(len(analysis.suspects), "suspects")
        description = f"{selection}, starting with the label likeliest to be wrong."
        grid = ImageGrid(pixels[[suspect["row"] for suspect in suspects]], captions)
        yield FigureSpec("suspects", "Labels to check", description, grid)


def _iter_probe_figures(analysis: RunAnalysis) -> Iterator[FigureSpec]:
    if not analysis.probe_model:
        return
    true_label = analysis.run.arrays.labels[analysis.example_index]

    # `analysis.robustness` loads the model, so it is read only when a figure is drawn.
    def draw_curve(name: str) -> Figure:
        return draw_accuracy_curve(analysis.robustness, name)

    def draw_sweep(name: str) -> Figure:
        return draw_probability_sweep(analysis.robustness, name, analysis.classes, true_label)

    for name, perturbation in CURVES.items():
        yield FigureSpec(name, perturbation.title, perturbation.description, partial(draw_curve, name))
    for name, perturbation in SWEEPS.items():
        description = (
            f"What the network predicts while one “{analysis.classes[true_label]}” {perturbation.description}."
        )
        yield FigureSpec(name, perturbation.title, description, partial(draw_sweep, name))
