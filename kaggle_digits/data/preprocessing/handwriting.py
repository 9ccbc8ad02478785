"""Convert a photograph of a handwritten digit to MNIST's form: light strokes on black, centered by mass.

The steps are segmentation (`stroke_segmentation`), grouping (`stroke_grouping`) and rendering (this module).
"""

import math
from collections.abc import Sequence

import numpy as np
from PIL import Image
from scipy import ndimage

from kaggle_digits.data.io.image_decoding import to_pil_image
from kaggle_digits.data.preprocessing.stroke_component import (
    StrokeComponent,
    create_mask,
    estimate_thickness,
    measure_perimeter,
)
from kaggle_digits.data.preprocessing.stroke_grouping import group_components, has_adjacent_digits
from kaggle_digits.data.preprocessing.stroke_segmentation import find_stroke_components

BLANK_PROBLEM = "No digit was found: the image looks blank."
MULTIPLE_DIGITS_PROBLEM = "The image shows several digits. Crop it to one."

# Before segmentation, the longer side is scaled into this range, in pixels.
MIN_WORKING_SIZE = 112
MAX_WORKING_SIZE = 800
MIN_WORKING_SHORT_SIDE = 8

# Rendering, with MNIST's dimensions.
OUTPUT_SIZE = 28
DIGIT_BOX_SIZE = 20
STROKE_THICKNESS_FRACTION = 0.125  # Of the digit's extent. Thinner strokes are dilated.
SUPERSAMPLING_FACTOR = 5
SUPERSAMPLED_INK_THRESHOLD = 64

# Detection of handwriting.
MAX_DETECTION_SAMPLE_SIZE = 20
THUMBNAIL_SIZE = 32
EDGE_GRADIENT_QUANTILE = 0.99
MAX_BACKGROUND_GRADIENT_RATIO = 0.15  # The median gradient over the edge gradient. A textured image has more.
OUTPUT_INK_THRESHOLD = 127
MAX_INK_FRACTION = 0.55  # Of the digit box. A filled shape has more.


def convert_to_mnist_form(pixels: np.ndarray) -> tuple[np.ndarray, str]:
    """Extract the digit from an image.

    Args:
        pixels: `uint8`, of shape (height, width, 1 or 3).

    Returns:
        The strokes as an image of shape (28, 28, 1), and `BLANK_PROBLEM`, `MULTIPLE_DIGITS_PROBLEM` or an empty string.
    """
    components = find_stroke_components(_resize_to_working_size(pixels))
    if not components:
        return np.zeros((OUTPUT_SIZE, OUTPUT_SIZE, 1), np.uint8), BLANK_PROBLEM
    main_digit, other_digits = group_components(components)
    problem = MULTIPLE_DIGITS_PROBLEM if other_digits or has_adjacent_digits(main_digit) else ""
    return _render_components(main_digit + other_digits), problem


def estimate_handwriting_fraction(images: Sequence[np.ndarray]) -> float:
    """Estimate from a sample which fraction of `images` show one symbol, drawn in strokes on a plain background."""
    sample = images[:: math.ceil(len(images) / MAX_DETECTION_SAMPLE_SIZE)]
    return float(np.mean([_is_handwriting(pixels) for pixels in sample]))


def _is_handwriting(pixels: np.ndarray) -> bool:
    thumbnail = np.asarray(to_pil_image(pixels).convert("L").resize((THUMBNAIL_SIZE, THUMBNAIL_SIZE)), np.float32)
    gradients = np.hypot(*np.gradient(thumbnail))
    if np.median(gradients) > MAX_BACKGROUND_GRADIENT_RATIO * np.quantile(gradients, EDGE_GRADIENT_QUANTILE):
        return False
    digit, problem = convert_to_mnist_form(pixels)
    ink_area = int(np.count_nonzero(digit > OUTPUT_INK_THRESHOLD))
    return not problem and ink_area < MAX_INK_FRACTION * DIGIT_BOX_SIZE**2


def _resize_to_working_size(pixels: np.ndarray) -> np.ndarray:
    long_side = max(pixels.shape[:2])
    working_size = np.clip(long_side, MIN_WORKING_SIZE, MAX_WORKING_SIZE)
    height, width = (max(MIN_WORKING_SHORT_SIDE, round(side * working_size / long_side)) for side in pixels.shape[:2])
    image = to_pil_image(pixels).resize((width, height), Image.Resampling.BICUBIC)
    return np.asarray(image).reshape(height, width, -1)


def _render_components(components: list[StrokeComponent]) -> np.ndarray:
    supersampled_size = SUPERSAMPLING_FACTOR * DIGIT_BOX_SIZE
    mask = _resize_mask(create_mask(components), supersampled_size) > SUPERSAMPLED_INK_THRESHOLD
    thickness = estimate_thickness(int(mask.sum()), measure_perimeter(mask))
    # Dilation adds twice its radius to both the thickness and the extent.
    dilation_radius = (STROKE_THICKNESS_FRACTION * supersampled_size - thickness) / (2 - 2 * STROKE_THICKNESS_FRACTION)
    if dilation_radius >= 1:
        mask = ndimage.distance_transform_edt(~np.pad(mask, int(dilation_radius))) <= dilation_radius
    return center_by_mass(_resize_mask(mask, DIGIT_BOX_SIZE))


def _resize_mask(mask: np.ndarray, long_side: int) -> np.ndarray:
    """Return a boolean `mask` as an antialiased `uint8` image with the same aspect ratio."""
    height, width = (max(1, round(long_side * side / max(mask.shape))) for side in mask.shape)
    return np.asarray(Image.fromarray(mask * np.uint8(255)).resize((width, height), Image.Resampling.HAMMING))


def center_by_mass(digit: np.ndarray) -> np.ndarray:
    """Return `digit` at full contrast on the output canvas, as nearly centered as fits without cropping it."""
    height, width = digit.shape
    centered_offset = np.round(OUTPUT_SIZE / 2 - np.array(ndimage.center_of_mass(digit))).astype(int)
    top, left = centered_offset.clip(0, OUTPUT_SIZE - np.array(digit.shape))
    canvas = np.zeros((OUTPUT_SIZE, OUTPUT_SIZE, 1), np.uint8)
    canvas[top : top + height, left : left + width, 0] = digit * (255 / digit.max())
    return canvas
