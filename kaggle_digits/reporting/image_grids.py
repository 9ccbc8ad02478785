"""Draw images in a grid, each with a caption."""

import math
import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from kaggle_digits.reporting.plotting import create_figure, truncate_label

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# In data coordinates, where an image is 1 by 1.
IMAGE_GAP = 0.08
COLUMN_PITCH = 1 + IMAGE_GAP
CAPTION_LINE_HEIGHT = 0.19

COLUMN_INCHES = 0.8
ROW_LABEL_INCHES_PER_CHARACTER = 0.09
TITLE_INCHES_PER_CHARACTER = 0.1
CAPTION_LINE_LENGTH = 13  # Characters.


def draw_image_grid(
    pixels: np.ndarray,
    captions: Sequence[str] = (),
    *,
    column_count: int = 10,
    row_labels: Sequence[str] = (),
    title: str = "",
) -> "Figure":
    """Return a figure of images, in rows. No text is parsed as a formula.

    Args:
        pixels: `uint8`, of shape (image_count, height, width, channels).
        captions: The text below each image, which may have several lines.
        column_count: The maximum number of images in a row.
        row_labels: The text to the left of each row.
        title: The text above the grid.
    """
    column_count = max(1, min(column_count, len(pixels)))
    row_count = max(1, math.ceil(len(pixels) / column_count))
    captions = [_wrap_caption(caption) for caption in captions]
    row_labels = [truncate_label(label) for label in row_labels]
    caption_line_count = max((caption.count("\n") + 1 for caption in captions if caption), default=0)
    row_pitch = COLUMN_PITCH + CAPTION_LINE_HEIGHT * caption_line_count

    label_inches = ROW_LABEL_INCHES_PER_CHARACTER * max(map(len, row_labels), default=0)
    content_width = max(column_count * COLUMN_INCHES + label_inches, TITLE_INCHES_PER_CHARACTER * len(title))
    content_height = row_count * row_pitch * COLUMN_INCHES / COLUMN_PITCH
    vertical_margin = 0.45 if title else 0.15
    figure = create_figure(content_width + 0.2, content_height + vertical_margin)

    axes = figure.subplots()
    for index, image in enumerate(pixels):
        left = index % column_count * COLUMN_PITCH
        top = index // column_count * row_pitch
        axes.imshow(broadcast_to_rgb(image), extent=(left, left + 1, top + 1, top), interpolation="nearest")
        if index < len(captions):
            caption_top = top + 1 + IMAGE_GAP / 2
            axes.text(left + 0.5, caption_top, captions[index], ha="center", va="top", size=7.5, parse_math=False)
    axes.set(
        xlim=(0, column_count * COLUMN_PITCH - IMAGE_GAP),
        ylim=(row_count * row_pitch - IMAGE_GAP / 2, 0),
        xticks=[],
        frame_on=False,
    )
    axes.set_yticks([row * row_pitch + 0.5 for row in range(len(row_labels))], row_labels, parse_math=False)
    axes.tick_params(length=0)
    axes.set_title(title, loc="left", parse_math=False)
    return figure


def broadcast_to_rgb(image: np.ndarray) -> np.ndarray:
    """Return a three-channel view of `image`, so that `imshow` applies no colour map to a grey one."""
    return np.broadcast_to(image, (*image.shape[:2], 3))


def _wrap_caption(caption: str) -> str:
    lines = [textwrap.fill(line, CAPTION_LINE_LENGTH, max_lines=2, placeholder="…") for line in caption.split("\n")]
    return "\n".join(lines)
