"""`Preprocessor`, which converts any image to the shape and form that a run takes."""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from kaggle_digits.data.io.image_decoding import MIN_DECODE_SIZE, to_pil_image
from kaggle_digits.data.preprocessing.tone import MNIST_TONE, Tone, match_tone
from kaggle_digits.utils.formatting import format_size

MNIST_IMAGE_SIZE = 28
HANDWRITING_DECODE_SIZE = 600  # Keeps a thin stroke visible in a photograph of a whole page.
MAX_SMALL_DIGIT_SIZE = 20  # Images up to this height and width are enlarged, and not segmented.
MIN_DIGIT_CONTRAST = 8  # A single image with a narrower range of intensities is not stretched.

# The test for MNIST's form. Intensities range from 0 to 255.
INK_THRESHOLD = 64
BACKGROUND_THRESHOLD = 24
MIN_PEAK_INTENSITY = 160
MAX_FOREGROUND_FRACTION = 0.55


@dataclass(frozen=True)
class MnistFormLimits:
    """Limits on the ink's bounding box and center of mass, as fractions of the image size."""

    min_extent: float
    max_extent: float
    max_center_offset: float


DEFAULT_LIMITS = MnistFormLimits(min_extent=0.45, max_extent=0.93, max_center_offset=0.1)
STRICT_LIMITS = MnistFormLimits(min_extent=0.66, max_extent=0.72, max_center_offset=0.04)


@dataclass(frozen=True)
class Preprocessor:
    """A conversion of images to one shape.

    Attributes:
        kind: `digits` extracts a handwritten digit in MNIST's form. `resize` scales the whole image.
        shape: The output height, width and channel count.
        tone: For `resize`, the polarity and scale that a dataset on a plain background is converted to. None leaves
            intensities unchanged, as photographs need. `digits` always gives MNIST's tone.
    """

    kind: str
    shape: tuple[int, ...]
    tone: Tone | None = None

    def __str__(self) -> str:
        method = "as digits" if self.kind == "digits" else "by resizing"
        color_mode = "grey" if self.shape[2] == 1 else "colour"
        return f"{method}, to {format_size(self.shape)} in {color_mode}"

    @property
    def is_for_photos(self) -> bool:
        return self.kind == "resize" and self.shape[2] == 3

    @property
    def decode_size(self) -> int:
        """The height and width that a large image must keep when it is decoded."""
        if self.kind == "digits":
            return HANDWRITING_DECODE_SIZE
        return max(MIN_DECODE_SIZE, *self.shape[:2])

    def get_unchanged_mask(self, batch: np.ndarray) -> np.ndarray:
        """Return True for each image in `batch` that `apply` would return unchanged."""
        has_output_shape = batch.shape[1:] == self.shape
        if has_output_shape and self.kind == "digits":
            return is_mnist_form(batch)
        return np.full(len(batch), has_output_shape)

    def apply(self, pixels: np.ndarray) -> tuple[np.ndarray, str]:
        """Preprocess one image, apart from `tone`, which applies to a dataset as a whole.

        Args:
            pixels: `uint8`, of shape (height, width, 1 or 3).

        Returns:
            The image in `shape`, and why it does not show exactly one digit, or an empty string.
        """
        if self.kind == "resize":
            return resize_image(pixels, self.shape), ""
        if pixels.shape[:2] == self.shape[:2] or max(pixels.shape[:2]) <= MNIST_IMAGE_SIZE:
            if is_mnist_form(pixels):
                return resize_image(pixels, self.shape), ""
            if is_mnist_form(~pixels, strict=True):
                return resize_image(~pixels, self.shape), ""
            normalized_batch = match_tone(pixels[None], MNIST_TONE) if np.ptp(pixels) >= MIN_DIGIT_CONTRAST else None
            if normalized_batch is not None:
                if is_mnist_form(normalized_batch[0], strict=True):
                    return resize_image(normalized_batch[0], self.shape), ""
                if max(pixels.shape[:2]) <= MAX_SMALL_DIGIT_SIZE:
                    return self.enlarge_digit(normalized_batch[0])
                if np.ptp(pixels) < INK_THRESHOLD:  # Too faint for segmentation.
                    pixels = normalized_batch[0]
        from kaggle_digits.data.preprocessing.handwriting import convert_to_mnist_form  # SciPy is slow to import.

        digit, problem = convert_to_mnist_form(pixels)
        return resize_image(digit, self.shape), problem

    def enlarge_digit(self, pixels: np.ndarray) -> tuple[np.ndarray, str]:
        """Return what `apply` returns, for a small image in MNIST's tone."""
        from kaggle_digits.data.preprocessing.small_digits import enlarge_to_mnist_form  # SciPy is slow to import.

        digit, problem = enlarge_to_mnist_form(pixels)
        return resize_image(digit, self.shape), problem


def resize_image(pixels: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Return `pixels` with the height, width and channel count in `shape`. The aspect ratio is not preserved."""
    if pixels.shape == shape:
        return pixels
    height, width, channel_count = shape
    image = to_pil_image(pixels).resize((width, height), Image.Resampling.BILINEAR)
    return np.asarray(image.convert("L" if channel_count == 1 else "RGB")).reshape(shape)


def is_mnist_form(pixels: np.ndarray, *, strict: bool = False) -> np.ndarray:
    """Test for MNIST's form: a square grayscale image with light ink of the usual extent, centered on black.

    Args:
        pixels: One image of shape (height, width, channel_count), or a batch of them.
        strict: Whether to use `STRICT_LIMITS` in place of `DEFAULT_LIMITS`.

    Returns:
        One boolean for each image.
    """
    size, width, channel_count = pixels.shape[-3:]
    batch_shape = pixels.shape[:-3]
    if channel_count != 1 or size != width:
        return np.zeros(batch_shape, bool)

    ink = (pixels[..., 0] > INK_THRESHOLD).astype(np.float32)
    projections = np.stack([np.einsum("...rc->...r", ink), np.einsum("...rc->...c", ink)])  # Row and column sums.
    ink_area = (projections[0] @ np.ones(size, np.float32)).clip(1)
    has_ink = projections > 0
    extent = (size - has_ink.argmax(axis=-1) - has_ink[..., ::-1].argmax(axis=-1)).max(axis=0) / size
    center_of_mass = projections @ np.arange(size, dtype=np.float32) / ink_area
    center_offset = np.abs(center_of_mass / size - 0.5).max(axis=0)

    flat_pixels = pixels.reshape(*batch_shape, size * size)
    foreground_area = (flat_pixels > BACKGROUND_THRESHOLD).sum(axis=-1, dtype=np.int32)
    limits = STRICT_LIMITS if strict else DEFAULT_LIMITS
    return np.asarray(
        (limits.min_extent <= extent)
        & (extent <= limits.max_extent)
        & (center_offset <= limits.max_center_offset)
        & (foreground_area < MAX_FOREGROUND_FRACTION * size**2)
        & (flat_pixels.max(axis=-1) > MIN_PEAK_INTENSITY)
    )
