"""Charts of the probes. Each has a strip above it that shows the example image at the levels of the ticks."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from kaggle_digits.evaluation.perturbations import CURVES, SWEEPS, Perturbation
from kaggle_digits.evaluation.robustness import ProbeResult, RobustnessResult
from kaggle_digits.metrics.confusion import compute_accuracy_interval
from kaggle_digits.reporting.charts.layout import CHART_HEIGHT, CHART_WIDTH, LegendEntry, finish_chart
from kaggle_digits.reporting.image_grids import broadcast_to_rgb
from kaggle_digits.reporting.plotting import BLUE, GRAY, PALETTE, create_figure, label_axes

TARGET_STRIP_IMAGE_COUNT = 7
STRIP_GAPS_PER_IMAGE_WIDTH = 14
MAX_PIXELATED_HEIGHT = 64  # A taller image is interpolated.
MAX_COLORED_OTHER_CLASSES = 4
MAX_OTHER_CLASSES = 15


def draw_accuracy_curve(robustness: RobustnessResult, probe_name: str) -> Figure:
    """Draw the accuracy at each level with its 95% interval, and the unperturbed accuracy as a dotted line.

    Args:
        robustness: The results of a run's probes.
        probe_name: A key of CURVES.
    """
    curve = robustness.curves[probe_name]
    image_count = robustness.image_count
    axes = _create_probe_chart(CURVES[probe_name], curve, "accuracy")
    low, high = np.transpose([compute_accuracy_interval(count, image_count) for count in curve.correct_counts])
    axes.axhline(robustness.unperturbed_correct_count / image_count, color=GRAY, linestyle=":")
    axes.fill_between(curve.levels, low, high, color=BLUE, alpha=0.15, linewidth=0)
    axes.plot(curve.levels, curve.correct_counts / image_count, "o-", color=BLUE, markersize=4)
    return finish_chart(axes)


def draw_probability_sweep(
    robustness: RobustnessResult, probe_name: str, classes: Sequence[str], true_label: int
) -> Figure:
    """Draw the example image's probabilities: the true class and the most probable others in colour, more in grey.

    Args:
        robustness: The results of a run's probes.
        probe_name: A key of SWEEPS.
        classes: The class names.
        true_label: The example image's index in `classes`.
    """
    sweep = robustness.sweeps[probe_name]
    axes = _create_probe_chart(SWEEPS[probe_name], sweep, "probability")
    peak_probabilities = sweep.probabilities.max(axis=0)
    other_labels = [label for label in np.argsort(-peak_probabilities) if label != true_label]
    axes.plot(sweep.levels, sweep.probabilities[:, other_labels[:MAX_OTHER_CLASSES]], color="#cccccc", linewidth=0.7)
    legend = []
    for label, color in zip([true_label, *other_labels[:MAX_COLORED_OTHER_CLASSES]], PALETTE, strict=False):
        line_width = 2.5 if label == true_label else 1.5
        (line,) = axes.plot(sweep.levels, sweep.probabilities[:, label], color=color, linewidth=line_width)
        legend.append(LegendEntry(classes[label], line))
    return finish_chart(axes, legend)


def _create_probe_chart(perturbation: Perturbation, result: ProbeResult, y_label: str) -> Axes:
    figure = create_figure(CHART_WIDTH, CHART_HEIGHT + 0.3)
    figure.subplots(2, height_ratios=[1, 3.3])
    strip_axes, axes = figure.axes
    stride = max(1, (len(result.levels) - 1) // (TARGET_STRIP_IMAGE_COUNT - 1))
    tick_levels = result.levels[::stride]
    _draw_strip(strip_axes, result.example_pixels[::stride])

    label_axes(axes, "", perturbation.axis_label, y_label)
    axes.set(ylim=(0, 1.04), xticks=tick_levels)
    first_level, last_level = result.levels[0], result.levels[-1]
    margin = (last_level - first_level) / max(1, len(tick_levels) - 1) / 2  # Aligns each image with its tick.
    axes.set_xlim(first_level - margin, last_level + margin)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    return axes


def _draw_strip(axes: Axes, pixels: np.ndarray) -> None:
    """Draw the images side by side, with a white gap after each."""
    _, height, width, _ = pixels.shape
    gap_width = max(1, width // STRIP_GAPS_PER_IMAGE_WIDTH)
    padded_pixels = np.pad(pixels, [(0, 0), (0, 0), (0, gap_width), (0, 0)], constant_values=255)
    strip = np.hstack(list(padded_pixels))
    axes.imshow(broadcast_to_rgb(strip), interpolation="none" if height <= MAX_PIXELATED_HEIGHT else "auto")
    axes.set_axis_off()
