"""Measure and convert the polarity and scale of grayscale images on a plain background."""

from dataclasses import dataclass

import numpy as np

from kaggle_digits.data.preprocessing.sampling import MIN_SET_SIZE, sample_pixels

MAX_INTENSITY = 255

# The test for a plain background. A ratio is relative to the contrast between background and foreground.
BACKGROUND_TOLERANCE_RATIO = 0.02
MAX_OPPOSITE_CONTRAST_RATIO = 0.15  # The foreground lies on one side of the background.
MIN_PLAIN_BORDER_FRACTION = 0.5
# For a set that is converted to a known tone. It is lower, so that images like the training images always pass.
MIN_SET_PLAIN_BORDER_FRACTION = 0.3

# The scale is fixed if nearly all images reach nearly the median contrast.
LOW_CONTRAST_QUANTILE = 0.1
MIN_LOW_CONTRAST_RATIO = 0.75

LEVEL_TOLERANCE_RATIO = 0.1  # Two tones whose levels are this close need no conversion.
MIN_MIXED_POLARITY_FRACTION = 0.05


@dataclass(frozen=True)
class Tone:
    """The polarity and scale of images on a plain background.

    Attributes:
        background: The background's intensity.
        foreground: The intensity that is farthest from `background`, in the median image.
        has_fixed_scale: Whether nearly all images reach `foreground`. Otherwise brightness is part of their content.
    """

    background: int
    foreground: int
    has_fixed_scale: bool = True

    @property
    def contrast(self) -> int:
        """Positive for a light foreground, and negative for a dark one."""
        return self.foreground - self.background


MNIST_TONE = Tone(background=0, foreground=MAX_INTENSITY)


def measure_tone(sample: np.ndarray, min_plain_fraction: float = MIN_PLAIN_BORDER_FRACTION) -> Tone | None:
    """Return the tone of images, or None if they are in color, blank, or without a common plain background.

    Args:
        sample: `uint8`, of shape (image_count, height, width, channel_count).
        min_plain_fraction: The fraction of border pixels that must have the background's intensity.
    """
    if sample.shape[3] != 1:
        return None
    sample = sample[np.ptp(sample, axis=(1, 2, 3)) > 0].astype(np.int16)
    if not len(sample):
        return None
    border = _get_border_pixels(sample)
    background = int(np.bincount(border.ravel()).argmax())
    light_contrasts = sample.max(axis=(1, 2, 3)) - background
    dark_contrasts = background - sample.min(axis=(1, 2, 3))
    is_light = np.median(light_contrasts) > np.median(dark_contrasts)
    contrasts, opposite_contrasts = (light_contrasts, dark_contrasts) if is_light else (dark_contrasts, light_contrasts)

    contrast = int(np.median(contrasts))
    plain_fraction = np.mean(np.abs(border - background) <= BACKGROUND_TOLERANCE_RATIO * contrast)
    if plain_fraction < min_plain_fraction or np.median(opposite_contrasts) >= MAX_OPPOSITE_CONTRAST_RATIO * contrast:
        return None
    return Tone(
        background=background,
        foreground=background + contrast if is_light else background - contrast,
        has_fixed_scale=bool(np.quantile(contrasts, LOW_CONTRAST_QUANTILE) >= MIN_LOW_CONTRAST_RATIO * contrast),
    )


def measure_training_tone(sample: np.ndarray) -> Tone | None:
    """Return what `measure_tone` returns, but None for mixed polarities, which may be what tells the classes apart."""
    return None if has_mixed_polarity(sample) else measure_tone(sample)


def has_mixed_polarity(sample: np.ndarray) -> bool:
    """Return whether `sample` has both light images on a plain dark background and the reverse."""
    light_mask = _get_light_background_mask(sample, sample)
    if min(light_mask.mean(), 1 - light_mask.mean()) < MIN_MIXED_POLARITY_FRACTION:
        return False
    light_tone, dark_tone = measure_tone(sample[light_mask]), measure_tone(sample[~light_mask])
    return light_tone is not None and dark_tone is not None and light_tone.contrast < 0 < dark_tone.contrast


def match_tone(pixels: np.ndarray, target: Tone) -> np.ndarray | None:
    """Convert images to the tone `target`.

    Args:
        pixels: `uint8`, of shape (image_count, height, width, channel_count).
        target: Unless it has a fixed scale, only the polarity is converted.

    Returns:
        `pixels` itself if they have that tone already, and None if they have no plain background.
    """
    sample = sample_pixels(pixels)
    if not has_mixed_polarity(sample):
        return _match_single_polarity(pixels, target)
    light_mask = _get_light_background_mask(pixels, sample)
    converted_pixels = np.empty_like(pixels)
    for mask in (light_mask, ~light_mask):
        converted_group = _match_single_polarity(pixels[mask], target)
        if converted_group is None:
            return None
        converted_pixels[mask] = converted_group
    return converted_pixels


def _match_single_polarity(pixels: np.ndarray, target: Tone) -> np.ndarray | None:
    min_plain_fraction = MIN_SET_PLAIN_BORDER_FRACTION if len(pixels) >= MIN_SET_SIZE else MIN_PLAIN_BORDER_FRACTION
    source = measure_tone(sample_pixels(pixels), min_plain_fraction)
    if source is None:
        return None
    if source.contrast * target.contrast < 0:
        pixels = ~pixels
        source = Tone(MAX_INTENSITY - source.background, MAX_INTENSITY - source.foreground)
    level_difference = max(abs(source.background - target.background), abs(source.foreground - target.foreground))
    if not target.has_fixed_scale or level_difference <= LEVEL_TOLERANCE_RATIO * abs(target.contrast):
        return pixels
    levels = (np.arange(MAX_INTENSITY + 1) - source.background) * target.contrast / source.contrast + target.background
    return np.asarray(levels.round().clip(0, MAX_INTENSITY).astype(np.uint8)[pixels])


def _get_light_background_mask(pixels: np.ndarray, sample: np.ndarray) -> np.ndarray:
    """Return True for each image in `pixels` whose border is mostly above the middle of the range of `sample`."""
    middle = (int(sample.min()) + int(sample.max())) // 2
    is_light = _get_border_pixels(pixels) > middle
    return np.asarray(2 * is_light.sum(axis=1) > is_light.shape[1])


def _get_border_pixels(pixels: np.ndarray) -> np.ndarray:
    """Return the outermost rows and columns of the first channel, of shape (image_count, border_length)."""
    return np.hstack([pixels[:, 0, :, 0], pixels[:, -1, :, 0], pixels[:, :, 0, 0], pixels[:, :, -1, 0]])
