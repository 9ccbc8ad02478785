"""The style that all figures share, and their rendering to files. Importing this module does not import matplotlib."""

import io
import warnings
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from kaggle_digits.errors import DigitsError
from kaggle_digits.utils import files

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

BLUE = "#2166ac"
ORANGE = "#d95f02"
GRAY = "#8c8c8c"
PALETTE = (BLUE, ORANGE, "#1b9e77", "#7570b3", "#e7298a", "#66a61e", "#e6ab02", "#a6761d", "#17becf", "#444444")
FILE_FORMATS = ("png", "jpg", "jpeg", "svg", "pdf")
MAX_LABEL_LENGTH = 24


def create_figure(width: float = 7, height: float = 4) -> "Figure":
    """Return a figure of `width` by `height` inches. It needs no display, and a notebook shows it without pyplot."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(width, height), dpi=110, layout="constrained")
    vars(figure)["_repr_png_"] = partial(render_figure, figure, "png")
    return figure


def label_axes(axes: "Axes", title: str, x: str, y: str) -> None:
    """Label a chart and apply the shared style. No text is parsed as a formula.

    Args:
        axes: The chart.
        title: The text above it.
        x: The label of the x axis.
        y: The label of the y axis.
    """
    axes.set_title(title, loc="left", parse_math=False)
    axes.set_xlabel(x, parse_math=False)
    axes.set_ylabel(y, parse_math=False)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    axes.set_axisbelow(True)


def truncate_label(text: str, max_length: int = MAX_LABEL_LENGTH) -> str:
    """Return `text` with at most `max_length` characters, of which the last is an ellipsis if any were removed."""
    return text if len(text) <= max_length else f"{text[: max_length - 1]}…"


def escape_label(text: str, max_length: int = MAX_LABEL_LENGTH) -> str:
    """Return a user's `text`, truncated to `max_length`, without control characters or matplotlib's formula syntax."""
    printable_text = "".join(character if character.isprintable() else " " for character in text)
    return truncate_label(printable_text, max_length).replace("$", r"\$")


def render_figure(figure: "Figure", file_format: str) -> bytes:
    """Return the content of a file that shows `figure`. `file_format` is one of FILE_FORMATS."""
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # A name may use a script that the font lacks.
        figure.savefig(buffer, format=file_format)
    return buffer.getvalue()


def save_figure(figure: "Figure", path: Path) -> None:
    """Write `figure` to `path` atomically, in the format of the path's suffix.

    Raises:
        DigitsError: If the suffix is not one of FILE_FORMATS.
    """
    file_format = path.suffix.lower().removeprefix(".")
    if file_format not in FILE_FORMATS:
        raise DigitsError(f"A figure's file name ends in one of {', '.join(FILE_FORMATS)}, but got {path.name!r}.")
    with files.atomic_write(path) as file:
        file.write(render_figure(figure, file_format))
