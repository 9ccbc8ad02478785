"""The size, axes and legend that the charts share."""

from collections.abc import Sequence
from typing import NamedTuple

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from kaggle_digits.reporting.plotting import create_figure, escape_label, label_axes

# In inches.
CHART_WIDTH = 4.1
CHART_HEIGHT = 3.0
SQUARE_CHART_HEIGHT = CHART_WIDTH - 0.3
LEGEND_ROW_HEIGHT = 0.2

# In characters.
LEGEND_WIDTH = 46
LEGEND_HANDLE_WIDTH = 6


class LegendEntry(NamedTuple):
    label: str
    handle: Artist


def create_chart(x_label: str, y_label: str, height: float = CHART_HEIGHT) -> Axes:
    """Return the labelled axes of a new figure that is `height` inches tall."""
    axes = create_figure(CHART_WIDTH, height).add_subplot()
    label_axes(axes, "", x_label, y_label)
    return axes


def finish_chart(axes: Axes, legend: Sequence[LegendEntry] = ()) -> Figure:
    """Return the figure of `axes`, with the entries of `legend` above the chart, where they cover no data."""
    figure = axes.get_figure(root=True)
    assert figure
    if legend:
        labels = [escape_label(entry.label) for entry in legend]
        column_count = max(1, LEGEND_WIDTH // (max(map(len, labels)) + LEGEND_HANDLE_WIDTH))
        extra_row_count = (len(legend) - 1) // column_count
        figure.set_figheight(figure.get_figheight() + LEGEND_ROW_HEIGHT * extra_row_count)
        figure.legend(
            [entry.handle for entry in legend],
            labels,
            loc="outside upper center",
            ncols=column_count,
            frameon=False,
            columnspacing=1,
            handlelength=1.5,
        )
    return figure
