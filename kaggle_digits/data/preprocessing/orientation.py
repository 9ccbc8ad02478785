"""What the checks for transposed images share."""

import math

import numpy as np

MIN_IMPROVED_FRACTION = 0.7  # Of the images whose score changes.
MIN_SIGN_TEST_Z_SCORE = 3.5

TRANSPOSED_ADVICE = (
    "One of the two sources stores its pixels column by column, as EMNIST does. Transpose its images or, if it is a "
    "CSV or an IDX file, rename it: a file is transposed on reading if, and only if, its name has the word `emnist`."
)


def can_transpose(shape: tuple[int, ...]) -> bool:
    """Return whether images of `shape` keep it when they are transposed."""
    return shape[0] == shape[1]


def transpose_images(pixels: np.ndarray) -> np.ndarray:
    """Swap the rows and columns of `pixels`, which has shape (image_count, height, width, channel_count)."""
    return pixels.transpose(0, 2, 1, 3)


def is_consistent_gain(scores: np.ndarray, transposed_scores: np.ndarray) -> bool:
    """Return whether transposing raises the score of most images, and of too many for chance (a sign test)."""
    improved_count = int(np.count_nonzero(transposed_scores > scores))
    changed_count = int(np.count_nonzero(transposed_scores != scores))
    is_significant = 2 * improved_count - changed_count > MIN_SIGN_TEST_Z_SCORE * math.sqrt(changed_count)
    return is_significant and improved_count >= MIN_IMPROVED_FRACTION * changed_count
