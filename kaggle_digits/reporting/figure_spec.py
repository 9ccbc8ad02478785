"""The description of a figure, from which it is drawn on demand."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.figure import Figure

from kaggle_digits.reporting.image_grids import draw_image_grid

MAX_GRID_IMAGES = 24  # Of a ranked list, such as the mistakes.


@dataclass(frozen=True)
class ImageGrid:
    """Images with captions. The HTML page lays them out itself, to fit the screen."""

    pixels: np.ndarray
    captions: Sequence[Sequence[str]]  # The lines of each image's caption.
    column_count: int = 8  # In a matplotlib figure.


@dataclass(frozen=True)
class FigureSpec:
    name: str  # Public: the key in `kd.figures`. Also the figure's CSS class.
    title: str
    description: str
    content: ImageGrid | Callable[[], Figure]  # The images, or a function that draws a chart.

    @property
    def image_grid(self) -> ImageGrid | None:
        """The images, or None for a chart."""
        return self.content if isinstance(self.content, ImageGrid) else None

    def draw(self) -> Figure:
        if not isinstance(self.content, ImageGrid):
            return self.content()
        captions = ["\n".join(lines) for lines in self.content.captions]
        return draw_image_grid(self.content.pixels, captions, column_count=self.content.column_count)


def describe_grid_selection(total_count: int, noun_phrase: str) -> str:
    """Return the start of a description: how many of the `total_count` items named by `noun_phrase` a grid shows."""
    if total_count > MAX_GRID_IMAGES:
        return f"The first {MAX_GRID_IMAGES} of {total_count:,} {noun_phrase}"
    return f"The {noun_phrase} ({total_count})"
