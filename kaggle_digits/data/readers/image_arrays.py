"""Interpret the shape of an array of images, and convert the array to a dataset."""

import math

import numpy as np

from kaggle_digits.data.dataset import MAX_IMAGE_SIZE, ImageDataset
from kaggle_digits.data.readers.pixel_scale import rescale_pixels
from kaggle_digits.errors import DigitsError
from kaggle_digits.utils.formatting import format_size

MIN_IMAGE_SIZE = 4
CHANNEL_COUNTS = (1, 3)


def is_square_image(pixel_count: int) -> bool:
    """Return whether `pixel_count` pixels make a square image of at least `MIN_IMAGE_SIZE` a side."""
    return pixel_count >= MIN_IMAGE_SIZE**2 and math.isqrt(pixel_count) ** 2 == pixel_count


def check_image_size(shape: tuple[int, ...], source: object) -> None:
    """Raise if the image `shape` of the table `source` exceeds `MAX_IMAGE_SIZE`."""
    if max(shape) > MAX_IMAGE_SIZE:
        raise DigitsError(f"{source} has images of {format_size(shape)} pixels. The limit is {MAX_IMAGE_SIZE} a side.")


def arrange_images(values: np.ndarray, source: object) -> np.ndarray:
    """Return a view of `values` with the shape (image_count, height, width, channel_count).

    Args:
        values: Images with their channels last, first or omitted, rows of square images, or a single image.
        source: Names the array in error messages.

    Raises:
        DigitsError: If `values` has any other shape, or its images exceed the size limit.
    """
    match values.shape if values.size else ():
        case (_, pixel_count) if is_square_image(pixel_count):
            images = values.reshape(len(values), math.isqrt(pixel_count), -1, 1)
        case (height, width) if height == width:
            images = values[np.newaxis, ..., np.newaxis]
        case (height, width, 3) if min(height, width) >= MIN_IMAGE_SIZE:
            images = values[np.newaxis]
        case (_, _, _):
            images = values[..., np.newaxis]
        case (_, _, _, channel_count) if channel_count in CHANNEL_COUNTS:
            images = values
        case (_, channel_count, _, _) if channel_count in CHANNEL_COUNTS:
            images = np.moveaxis(values, 1, -1)
        case _:
            raise DigitsError(
                f"{source} contains no images: it has the shape {values.shape}, where (image_count, height, width) "
                "is expected, optionally with an axis of 1 or 3 channels."
            )
    check_image_size(images.shape[1:], source)
    return images


def create_unlabeled_dataset(values: np.ndarray, source: object) -> ImageDataset:
    """Return the images of `values`, in any layout of `arrange_images` and on any scale, with ids that count from 1."""
    if values.dtype.kind not in "biuf":
        raise DigitsError(f"{source} has values of type {values.dtype}, where numbers are expected.")
    images = arrange_images(values, source)
    pixels = rescale_pixels(
        images.reshape(len(images), -1),
        source,
        lambda image_index, pixel_index: f"image {image_index + 1}, pixel {pixel_index + 1}",
    )
    return ImageDataset(pixels.reshape(images.shape), np.arange(1, len(images) + 1))
