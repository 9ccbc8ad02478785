"""Infer the scale of a table's pixel values, and convert them to integers from 0 to 255."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from kaggle_digits.errors import DigitsError

MAX_PIXEL = 255
SAMPLE_VALUE_COUNT = 2**20
VALUES_PER_CHUNK = 2**18
TOLERANCE = 1e-3  # Of a value that is meant to be an integer, or the bound of a range.
MAX_QUANTIZATION_ERROR = 0.15  # In gray levels. Rounding a fraction to three decimals causes up to 0.13.
MAX_REDUCED_SCALE = 127  # A table with a higher maximum uses the range 0..255.
# Ink on a background has many values at both ends of its range, which a dark photograph does not.
EXTREME_BAND_WIDTH = 0.1  # As a fraction of the range.
MIN_FRACTION_IN_EACH_BAND = 0.015
MIN_FRACTION_IN_BOTH_BANDS = 0.45
MIN_TYPICAL_FRACTION = 0.5  # What holds for a smaller fraction of the images or values is an error and not a scale.
DescribePixel = Callable[[int, int], str]  # Takes an image index and a pixel index, and returns their position.


class PixelScale(NamedTuple):
    """The values that stand for the pixels 0 and 255."""

    low: float
    high: float

    def map_values(self, values: np.ndarray) -> np.ndarray:
        """Return `values` on the scale 0..255, without rounding them."""
        return (values.astype(np.float32) - self.low) * (MAX_PIXEL / (self.high - self.low))


BYTE_SCALE = PixelScale(0, MAX_PIXEL)
UNIT_SCALE = PixelScale(0, 1)
SIGNED_UNIT_SCALE = PixelScale(-1, 1)
# Other ways to normalize a pixel, which apply only if they give integers: p / 256, p / 128 - 1 and p / 255 - 0.5.
ALTERNATIVE_SCALES = (PixelScale(0, 255 / 256), PixelScale(-1, 127 / 128), PixelScale(-0.5, 0.5))


def rescale_pixels(values: np.ndarray, source: object, describe_pixel: DescribePixel) -> np.ndarray:
    """Return `values` as `uint8` pixels from 0 to 255.

    Args:
        values: Numbers of shape (image_count, pixel_count), all on one scale.
        source: Names the table in error messages.
        describe_pixel: Names an invalid value's position in error messages.

    Raises:
        DigitsError: If a value is not finite, or the values are on no single known scale.
    """
    scale = _infer_scale(values)
    if scale is None:
        raise _create_scale_error(values, source, describe_pixel)
    if scale == BYTE_SCALE and values.dtype.kind != "f":
        return values.astype(np.uint8, order="C", copy=False)
    pixels = np.empty(values.shape, np.uint8)
    for rows in _slice_rows(values):
        pixels[rows] = scale.map_values(values[rows]).round().clip(0, MAX_PIXEL)
    return pixels


def _infer_scale(values: np.ndarray) -> PixelScale | None:
    """Return the scale of `values`, or None if they have none."""
    low, high = float(values.min()), float(values.max())
    if not math.isfinite(high - low):
        return None
    sample = values[:: math.ceil(values.size / SAMPLE_VALUE_COUNT)]
    if low < -TOLERANCE and not _is_typical((sample < 0).any(axis=1)):
        return None
    if high > MAX_PIXEL + TOLERANCE and not _is_typical((sample > MAX_PIXEL).any(axis=1)):
        return None
    if max(-low, high) <= 1 + TOLERANCE:
        return _select_normalized_scale(sample, low, high)

    has_fractions = values.dtype.kind == "f" and _find_first_value(values, _is_fractional) is not None
    if has_fractions and not _is_continuous(sample):
        return None
    is_in_byte_range = low >= -TOLERANCE and high <= MAX_PIXEL + TOLERANCE
    if is_in_byte_range and high > MAX_REDUCED_SCALE:
        return BYTE_SCALE
    full_scale = PixelScale(min(low, 0), high)
    if full_scale.low < full_scale.high and _is_ink_on_background(sample, full_scale):
        return full_scale
    return BYTE_SCALE if is_in_byte_range and not has_fractions else None


def _select_normalized_scale(sample: np.ndarray, low: float, high: float) -> PixelScale:
    """Return the scale of a table whose values range from `low` to `high`, both within -1..1."""

    def compute_quantization_error(scale: PixelScale) -> float:
        pixels = scale.map_values(sample)
        return float(np.abs(pixels - pixels.round()).max())

    is_signed = low < -TOLERANCE
    default_scale = SIGNED_UNIT_SCALE if is_signed else UNIT_SCALE
    alternative_scales = [
        scale
        for scale in ALTERNATIVE_SCALES
        if (scale.low < 0) == is_signed
        and scale.low - TOLERANCE <= low <= high <= scale.high + TOLERANCE
        and compute_quantization_error(scale) <= MAX_QUANTIZATION_ERROR
    ]
    return min([default_scale, *alternative_scales], key=compute_quantization_error)


def _is_continuous(sample: np.ndarray) -> bool:
    """Return whether fractions above 1 are the rule, as after resizing or standardizing, and not a mix of scales."""
    is_above_one = np.abs(sample) > 1
    return _is_typical(is_above_one.any(axis=1)) and _is_typical((is_above_one & _is_fractional(sample)).any(axis=1))


def _is_ink_on_background(sample: np.ndarray, scale: PixelScale) -> bool:
    band_width = EXTREME_BAND_WIDTH * (scale.high - scale.low)
    fractions = [float(np.mean(sample <= scale.low + band_width)), float(np.mean(sample >= scale.high - band_width))]
    return min(fractions) >= MIN_FRACTION_IN_EACH_BAND and sum(fractions) >= MIN_FRACTION_IN_BOTH_BANDS


def _is_typical(mask: np.ndarray) -> bool:
    return bool(mask.mean() > MIN_TYPICAL_FRACTION)


def _is_fractional(values: np.ndarray) -> np.ndarray:
    return np.asarray(np.abs(values - values.round()) > TOLERANCE)


def _slice_rows(values: np.ndarray) -> Iterator[slice]:
    """Yield slices of `values` that keep temporary arrays small."""
    row_count = max(1, VALUES_PER_CHUNK // values.shape[1])
    return (slice(start, start + row_count) for start in range(0, len(values), row_count))


def _find_first_value(values: np.ndarray, predicate: Callable[[np.ndarray], np.ndarray]) -> tuple[int, int] | None:
    """Return the image index and the pixel index of the first of `values` for which `predicate` is True."""
    for rows in _slice_rows(values):
        mask = predicate(values[rows])
        if mask.any():
            row_index, pixel_index = divmod(int(mask.argmax()), mask.shape[1])
            return rows.start + row_index, pixel_index
    return None


def _create_scale_error(values: np.ndarray, source: object, describe_pixel: DescribePixel) -> DigitsError:
    def describe_first_value(predicate: Callable[[np.ndarray], np.ndarray]) -> str | None:
        index = _find_first_value(values, predicate)
        return None if index is None else f"{describe_pixel(*index)} contains {values[index]:g}"

    allowed_values = "Pixels are integers from 0 to 255, or fractions from 0 to 1 or from -1 to 1."
    min_value = -1 if _is_typical(values.min(axis=1) < 0) else 0
    invalid_value = describe_first_value(lambda chunk: ~((chunk >= min_value) & (chunk <= MAX_PIXEL)))
    if invalid_value:
        return DigitsError(f"{source}, {invalid_value}. {allowed_values}")
    fraction = describe_first_value(lambda chunk: _is_fractional(chunk) | (chunk < 0))
    value_above_one = describe_first_value(lambda chunk: chunk > 1 + TOLERANCE)
    return DigitsError(f"{source} mixes two scales: {fraction}, but {value_above_one}. {allowed_values}")
