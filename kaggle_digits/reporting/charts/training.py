"""Charts of a metric over the epochs of training."""

from collections.abc import Mapping, Sequence
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import PercentFormatter

from kaggle_digits.evaluation.history import MetricCurves
from kaggle_digits.reporting.charts.layout import LegendEntry, create_chart, finish_chart
from kaggle_digits.reporting.plotting import BLUE, GRAY, ORANGE, PALETTE

MAX_POINT_COUNT = 150  # A longer curve is averaged down to this many points.
MAX_MARKED_POINT_COUNT = 39  # A longer validation curve has no markers.


def draw_training_curves(curves_by_run: Mapping[str, Sequence[MetricCurves]], metric_name: str) -> Figure:
    """Draw a solid training line and a dashed validation line for each network.

    With several runs, the colour identifies the run. With one, it distinguishes training from validation.

    Args:
        curves_by_run: Each run's name, and the curves of its networks.
        metric_name: `loss` or `accuracy`.
    """
    axes = create_chart("epoch", metric_name)
    has_several_runs = len(curves_by_run) > 1
    legend = []
    for (run_name, network_curves), run_color in zip(curves_by_run.items(), cycle(PALETTE), strict=False):
        alpha = 1 if len(network_curves) == 1 else 0.7
        for curves in network_curves:
            _plot_curve(axes, curves.training, run_color, alpha, is_validation=False)
            _plot_curve(axes, curves.validation, run_color if has_several_runs else ORANGE, alpha, is_validation=True)
        if has_several_runs and any(len(curves.training) for curves in network_curves):
            legend.append(LegendEntry(run_name, Line2D([], [], color=run_color)))

    all_curves = [curves for network_curves in curves_by_run.values() for curves in network_curves]
    has_validation = any(len(curves.validation) for curves in all_curves)
    if has_validation or not has_several_runs:
        legend.append(_create_style_entry("training", GRAY if has_several_runs else BLUE, is_validation=False))
    if has_validation:
        legend.append(_create_style_entry("validation", GRAY if has_several_runs else ORANGE, is_validation=True))

    axes.set_xlim(left=0)
    if metric_name == "accuracy":
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    return finish_chart(axes, legend)


def _plot_curve(axes: Axes, points: np.ndarray, color: str, alpha: float, *, is_validation: bool) -> None:
    if not len(points):
        return
    groups = np.array_split(points, min(len(points), MAX_POINT_COUNT))
    epochs, values = np.transpose([group.mean(axis=0) for group in groups])
    (line,) = axes.plot(epochs, values, color=color, alpha=alpha)
    _apply_line_style(line, len(epochs), is_validation=is_validation)


def _create_style_entry(label: str, color: str, *, is_validation: bool) -> LegendEntry:
    line = Line2D([], [], color=color)
    _apply_line_style(line, point_count=2, is_validation=is_validation)
    return LegendEntry(label, line)


def _apply_line_style(line: Line2D, point_count: int, *, is_validation: bool) -> None:
    if is_validation:
        line.set(linestyle="--", markerfacecolor="white")
    # A single point is invisible without a marker.
    if point_count == 1 or (is_validation and point_count <= MAX_MARKED_POINT_COUNT):
        line.set(marker="o", markersize=4)
