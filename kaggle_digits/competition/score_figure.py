"""The figure of `scores --plot`: the public score over time, and against the validation accuracy."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from kaggle_digits.competition.score_history import ScoreRow
from kaggle_digits.errors import DigitsError
from kaggle_digits.reporting import plotting

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

FIGURE_SIZE_INCHES = (11, 4.2)
# Each axis has a margin of its range over the divisor, and of at least the minimum.
TIME_MARGIN_DIVISOR = 20
MIN_TIME_MARGIN = np.timedelta64(1, "m")
SCORE_MARGIN_DIVISOR = 10
MIN_SCORE_MARGIN = 0.0005


def create_score_figure(rows: Sequence[ScoreRow]) -> "Figure":
    """Plot the `rows` that have a public score, which must be oldest first.

    Raises:
        DigitsError: If no row has a public score.
    """
    scored_rows = [row for row in rows if row["public_score"] is not None]
    if not scored_rows:
        raise DigitsError("No submission has a score yet, so there is nothing to plot.")
    figure = plotting.create_figure(*FIGURE_SIZE_INCHES)
    time_axes, validation_axes = figure.subplots(1, 2, width_ratios=(3, 2))
    _plot_over_time(time_axes, scored_rows)
    _plot_against_validation(validation_axes, [row for row in scored_rows if row["validation_accuracy"] is not None])
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
    return figure


def _plot_over_time(axes: "Axes", rows: Sequence[ScoreRow]) -> None:
    from matplotlib.dates import ConciseDateFormatter

    times = np.array([row["time"].removesuffix("Z") for row in rows], "datetime64[s]")
    scores = np.array([row["public_score"] for row in rows])
    axes.step(times, np.maximum.accumulate(scores), where="post", color=plotting.ORANGE, label="Best so far")
    axes.plot(times, scores, "o", color=plotting.BLUE, markersize=5, label="Submission")

    margin = max((times[-1] - times[0]) / TIME_MARGIN_DIVISOR, MIN_TIME_MARGIN)
    axes.set_xlim(times[0] - margin, times[-1] + margin)
    formatter = ConciseDateFormatter(axes.xaxis.get_major_locator())  # type: ignore[no-untyped-call]
    axes.xaxis.set_major_formatter(formatter)
    axes.ticklabel_format(axis="y", useOffset=False)
    plotting.label_axes(axes, "Score over time", "Time (UTC)", "Public score")


def _plot_against_validation(axes: "Axes", rows: Sequence[ScoreRow]) -> None:
    plotting.label_axes(axes, "Validation against public score", "Validation accuracy", "Public score")
    if not rows:
        axes.text(0.5, 0.5, "No submission came from a run\nwith a validation accuracy.", ha="center", va="center")
        return
    points = np.array([[row["validation_accuracy"], row["public_score"]] for row in rows])
    margin = max(np.ptp(points) / SCORE_MARGIN_DIVISOR, MIN_SCORE_MARGIN)
    limits = (points.min() - margin, points.max() + margin)
    axes.plot(limits, limits, "--", color=plotting.GRAY, label="No gap")
    axes.plot(points[:, 0], points[:, 1], "o", color=plotting.BLUE, markersize=5)
    axes.set(xlim=limits, ylim=limits)
    axes.locator_params(nbins=5)
    axes.ticklabel_format(useOffset=False)
