"""Charts of class counts and of validation metrics."""

from collections.abc import Mapping, Sequence
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, PercentFormatter

from kaggle_digits.metrics.confusion import ClassMetrics, ConfusionSummary
from kaggle_digits.reporting.charts.layout import (
    CHART_HEIGHT,
    SQUARE_CHART_HEIGHT,
    LegendEntry,
    create_chart,
    finish_chart,
)
from kaggle_digits.reporting.plotting import BLUE, GRAY, ORANGE, PALETTE, escape_label

MAX_NAMED_CLASSES = 25  # With more classes, an axis shows indices instead of names.
MAX_ANNOTATED_CLASSES = 12  # With more classes, the cells of a confusion matrix show no counts.
MAX_CLASS_METRIC_ROWS = 15
MAX_ROW_LABEL_LENGTH = 16
MAX_MATRIX_LABEL_LENGTH = 12
MAX_HORIZONTAL_LABEL_CHARACTERS = 36  # Along the x axis. Longer labels are rotated.
MIN_COLOR_SCALE_COUNT = 5  # So that a single error is not drawn in the darkest colour.
DARK_CELL_INTENSITY = 0.6  # Above this, a cell's count is white.
CLASS_ROW_HEIGHT = 0.28  # Inches.
CALIBRATION_BIN_COUNT = 10


def draw_class_distribution(classes: Sequence[str], image_counts: np.ndarray) -> Figure:
    """Draw a bar for each class.

    Args:
        classes: The class names.
        image_counts: One count for each class.
    """
    if len(classes) > MAX_NAMED_CLASSES:
        axes = create_chart("classes, from the commonest", "images")
        axes.stairs(np.sort(image_counts)[::-1], fill=True, color=BLUE)
        return finish_chart(axes)

    axes = create_chart("images", "", max(CHART_HEIGHT, 0.8 + CLASS_ROW_HEIGHT * len(classes)))
    tick_labels = [escape_label(name, MAX_ROW_LABEL_LENGTH) for name in classes]
    bars = axes.barh(range(len(classes)), image_counts, color=BLUE, tick_label=tick_labels)
    bar_labels = [f"{count:,} ({count / image_counts.sum():.1%})" for count in image_counts]
    axes.bar_label(bars, bar_labels, padding=4, fontsize=9)
    axes.set(xlim=(0, image_counts.max() * 1.55), ylim=(len(classes) - 0.4, -0.6))
    axes.grid(False)
    return finish_chart(axes)


def draw_confusion_matrix(matrix: np.ndarray, classes: Sequence[str]) -> Figure:
    """Draw the diagonal in blue and the errors in orange, on separate scales, so that rare errors are visible.

    Args:
        matrix: Image counts, with a row for each predicted class and a column for each true class.
        classes: The class names.
    """
    class_count = len(classes)
    axes = create_chart("true class", "predicted class", SQUARE_CHART_HEIGHT)
    axes.grid(False)
    diagonal_mask = np.eye(class_count, dtype=bool)
    _draw_cells(axes, matrix, diagonal_mask, "Blues")
    _draw_cells(axes, matrix, ~diagonal_mask, "Oranges")

    if class_count > MAX_NAMED_CLASSES:
        axes.set(xlabel="true class, counted from 0", ylabel="predicted class, counted from 0")
        return finish_chart(axes)
    labels = [escape_label(name, MAX_MATRIX_LABEL_LENGTH) for name in classes]
    font_size = min(10, 170 / class_count)
    labels_overlap = max(map(len, labels)) * class_count > MAX_HORIZONTAL_LABEL_CHARACTERS
    axes.set_xticks(range(class_count), labels, rotation=90 if labels_overlap else 0, fontsize=font_size)
    axes.set_yticks(range(class_count), labels, fontsize=font_size)
    return finish_chart(axes)


def draw_class_metrics(metrics_by_class: Mapping[str, ClassMetrics]) -> Figure:
    """Draw the sensitivity and precision in `metrics_by_class`. Of many classes, draw those with the lowest F1."""
    ranked_classes = sorted(metrics_by_class, key=lambda name: metrics_by_class[name]["f1"] or 0)
    weakest_classes = set(ranked_classes[:MAX_CLASS_METRIC_ROWS])
    classes = [name for name in metrics_by_class if name in weakest_classes]
    axes = create_chart("", "", max(CHART_HEIGHT, 1 + CLASS_ROW_HEIGHT * min(len(classes), 10)))

    # None becomes NaN, which is not drawn.
    sensitivities = np.array([metrics_by_class[name]["sensitivity"] for name in classes], float)
    precisions = np.array([metrics_by_class[name]["precision"] for name in classes], float)
    (sensitivity_line,) = axes.plot(sensitivities, range(len(classes)), "o", color=BLUE, markeredgewidth=1.5)
    (precision_line,) = axes.plot(precisions, range(len(classes)), "x", color=ORANGE, markeredgewidth=1.5)
    _format_dot_plot(axes, classes)
    return finish_chart(axes, [LegendEntry("sensitivity", sensitivity_line), LegendEntry("precision", precision_line)])


def draw_accuracy_intervals(metrics_by_run: Mapping[str, ConfusionSummary | None]) -> Figure:
    """Draw each run's validation accuracy and its interval. A None in `metrics_by_run` gives an empty row."""
    axes = create_chart("validation accuracy", "", max(CHART_HEIGHT, 0.9 + 0.3 * len(metrics_by_run)))
    for row, (metrics, color) in enumerate(zip(metrics_by_run.values(), cycle(PALETTE), strict=False)):
        if metrics:
            low, high = metrics["accuracy_interval"]
            axes.hlines(row, low, high, color=color, linewidth=8, alpha=0.35)
            axes.plot(metrics["accuracy"], row, "o", color=color)
    _format_dot_plot(axes, list(metrics_by_run))
    return finish_chart(axes)


def draw_calibration(probabilities_by_name: Mapping[str, np.ndarray], true_labels: np.ndarray) -> Figure:
    """Draw a reliability diagram: the accuracy in each confidence bin. A dot's area grows with its image count.

    Args:
        probabilities_by_name: Each series' name, and its probabilities of shape (image_count, class_count).
        true_labels: One class index for each image.
    """
    axes = create_chart("confidence", "accuracy", SQUARE_CHART_HEIGHT)
    axes.plot([0, 1], [0, 1], ":", color=GRAY)
    legend = []
    for (name, probabilities), color in zip(probabilities_by_name.items(), PALETTE, strict=False):
        confidences = probabilities.max(axis=1)
        is_correct = probabilities.argmax(axis=1) == true_labels
        bins = np.minimum((confidences * CALIBRATION_BIN_COUNT).astype(int), CALIBRATION_BIN_COUNT - 1)
        _, occupied_bins, bin_sizes = np.unique(bins, return_inverse=True, return_counts=True)
        mean_confidences = np.bincount(occupied_bins, confidences) / bin_sizes
        accuracies = np.bincount(occupied_bins, is_correct) / bin_sizes
        dot_areas = 14 + 400 * bin_sizes / len(true_labels)
        axes.scatter(mean_confidences, accuracies, dot_areas, color=color, alpha=0.7, linewidths=0, clip_on=False)
        legend.append(LegendEntry(name, Line2D([], [], color=color, marker="o", linestyle="")))
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    return finish_chart(axes, legend)


def _draw_cells(axes: Axes, matrix: np.ndarray, cell_mask: np.ndarray, colormap: str) -> None:
    """Draw the non-zero cells of `cell_mask` on a colour scale of their own."""
    color_scale = PowerNorm(gamma=0.7, vmin=0, vmax=max(matrix[cell_mask].max(), MIN_COLOR_SCALE_COUNT) * 1.2)
    is_visible = cell_mask & (matrix > 0)
    axes.imshow(np.ma.masked_array(matrix, ~is_visible), cmap=colormap, norm=color_scale, interpolation="none")
    if len(matrix) > MAX_ANNOTATED_CLASSES:
        return
    for row, column in np.argwhere(is_visible):
        count = matrix[row, column]
        font_size = min(13, 330 / len(matrix) / max(3, len(str(count))) - 1)
        text_color = "white" if color_scale(count) > DARK_CELL_INTENSITY else "black"
        axes.text(column, row, str(count), ha="center", va="center", color=text_color, fontsize=font_size)


def _format_dot_plot(axes: Axes, row_labels: Sequence[str]) -> None:
    """Label the rows from the top down, and show the x axis in percent."""
    axes.set_yticks(range(len(row_labels)), [escape_label(label, MAX_ROW_LABEL_LENGTH) for label in row_labels])
    axes.set_ylim(len(row_labels) - 0.5, -0.5)
    axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    axes.xaxis.set_major_formatter(PercentFormatter(1))
