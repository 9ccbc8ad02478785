"""Enlarge a digit of very few pixels to MNIST's form. Segmentation would take its holes for strokes."""

import numpy as np
from PIL import Image

from kaggle_digits.data.preprocessing.handwriting import BLANK_PROBLEM, DIGIT_BOX_SIZE, OUTPUT_SIZE, center_by_mass

SUPERSAMPLING_FACTOR = 8
INK_THRESHOLD_RATIO = 0.3  # Of the image's peak. Enlarging blurs a stroke, and the halo below this is removed.


def enlarge_to_mnist_form(pixels: np.ndarray) -> tuple[np.ndarray, str]:
    """Fit a digit to MNIST's box, and center it by mass.

    Args:
        pixels: A light digit on black: `uint8`, of shape (height, width, 1).

    Returns:
        An image of shape (28, 28, 1), and `BLANK_PROBLEM` or an empty string.
    """
    if not np.ptp(pixels):
        return np.zeros((OUTPUT_SIZE, OUTPUT_SIZE, 1), np.uint8), BLANK_PROBLEM
    image = Image.fromarray(pixels[..., 0])
    supersampled_size = (SUPERSAMPLING_FACTOR * image.width, SUPERSAMPLING_FACTOR * image.height)
    supersampled = np.asarray(image.resize(supersampled_size, Image.Resampling.BICUBIC))
    ink_mask = supersampled > INK_THRESHOLD_RATIO * supersampled.max()
    ink = Image.fromarray(supersampled * ink_mask)
    ink = ink.crop(ink.getbbox())
    width, height = (max(1, round(DIGIT_BOX_SIZE * side / max(ink.size))) for side in ink.size)
    return center_by_mass(np.asarray(ink.resize((width, height), Image.Resampling.HAMMING))), ""
