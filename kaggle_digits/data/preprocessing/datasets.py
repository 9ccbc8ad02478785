"""Apply a preprocessor to a dataset in memory. Polarity and scale are decided for the dataset as a whole."""

import math
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from kaggle_digits.data.cache import load_or_compute
from kaggle_digits.data.cache_entries import PreprocessedTableEntry
from kaggle_digits.data.dataset import ImageDataset, check_pixel_count
from kaggle_digits.data.preprocessing.matching import MismatchError
from kaggle_digits.data.preprocessing.preprocessor import MAX_SMALL_DIGIT_SIZE, Preprocessor
from kaggle_digits.data.preprocessing.sampling import MIN_SET_SIZE, sample_pixels
from kaggle_digits.data.preprocessing.selection import compute_mnist_form_fraction
from kaggle_digits.data.preprocessing.tone import MNIST_TONE, Tone, has_mixed_polarity, match_tone

MIN_MNIST_TABLE_FRACTION = 0.5  # A table with a larger fraction of images in MNIST's form is only resized.
MIN_HANDWRITING_FRACTION = 0.2  # Of a table without a plain background, which may hold scans.

ImageConversion = Callable[[np.ndarray], tuple[np.ndarray, str]]


def preprocess_dataset(
    dataset: ImageDataset, preprocessor: Preprocessor, cache_directory: Path | None = None
) -> ImageDataset:
    """Return the preprocessed images, or `dataset` itself if they need no change.

    Args:
        dataset: The images of a table.
        preprocessor: Gives the kind of preprocessing, and the output's shape and tone.
        cache_directory: The directory of the disk cache. None disables it.

    Raises:
        MismatchError: If the images cannot be brought to the form that `preprocessor` describes.
    """
    if preprocessor.kind == "digits":
        return _preprocess_digits(dataset, preprocessor, cache_directory)
    return match_dataset_tone(resize_dataset(dataset, preprocessor.shape, cache_directory), preprocessor.tone)


def resize_dataset(dataset: ImageDataset, shape: tuple[int, ...], cache_directory: Path | None = None) -> ImageDataset:
    """Return the images in `shape`, or `dataset` itself if they have it. A `cache_directory` keeps the result."""
    if dataset.shape == shape:
        return dataset
    preprocessor = Preprocessor("resize", shape)
    return _convert_images(dataset, preprocessor.apply, preprocessor, cache_directory)


def match_dataset_tone(dataset: ImageDataset, tone: Tone | None) -> ImageDataset:
    """Return the images in the polarity and scale of `tone`, or `dataset` itself if they have them or `tone` is None.

    Raises:
        MismatchError: If `tone` has a fixed scale, and `dataset` is a set of images without a plain background.
    """
    if tone is None:
        return dataset
    pixels = match_tone(dataset.pixels, tone)
    if pixels is not None:
        return _replace_pixels(dataset, pixels)
    if tone.has_fixed_scale and len(dataset) >= MIN_SET_SIZE:
        raise MismatchError(
            f"The training images have a plain background of intensity {tone.background}, but these "
            f"{len(dataset):,} images are blank or have no plain background, so their polarity and scale cannot be "
            "matched. Give images of the same kind as the training images."
        )
    return dataset


def _preprocess_digits(dataset: ImageDataset, preprocessor: Preprocessor, cache_directory: Path | None) -> ImageDataset:
    if _is_mnist_table(dataset) and not has_mixed_polarity(sample_pixels(dataset.pixels)):
        return resize_dataset(dataset, preprocessor.shape, cache_directory)
    pixels = match_tone(dataset.pixels, MNIST_TONE)
    if pixels is None:
        _check_handwriting(dataset)
        return _convert_images(dataset, preprocessor.apply, preprocessor, cache_directory)
    dataset = _replace_pixels(dataset, pixels)
    if _is_mnist_table(dataset):
        return resize_dataset(dataset, preprocessor.shape, cache_directory)
    is_small = max(dataset.shape[:2]) <= MAX_SMALL_DIGIT_SIZE
    convert_image = preprocessor.enlarge_digit if is_small else preprocessor.apply
    return _convert_images(dataset, convert_image, preprocessor, cache_directory)


def _is_mnist_table(dataset: ImageDataset) -> bool:
    return compute_mnist_form_fraction(list(sample_pixels(dataset.pixels))) > MIN_MNIST_TABLE_FRACTION


def _check_handwriting(dataset: ImageDataset) -> None:
    """Raise if `dataset`, which has no plain background, is a set of images that are not handwriting."""
    from kaggle_digits.data.preprocessing.handwriting import estimate_handwriting_fraction  # SciPy is slow to import.

    if len(dataset) < MIN_SET_SIZE:
        return
    if estimate_handwriting_fraction(list(sample_pixels(dataset.pixels))) < MIN_HANDWRITING_FRACTION:
        raise MismatchError(
            f"These {len(dataset):,} images cannot be preprocessed as digits: they are blank, or show no strokes on a "
            "plain background. Give images of digits, or train on images like these with --set prepare=resize."
        )


def _convert_images(
    dataset: ImageDataset, convert_image: ImageConversion, preprocessor: Preprocessor, cache_directory: Path | None
) -> ImageDataset:
    """Apply `convert_image`, a method of `preprocessor`, to each image."""
    check_pixel_count(len(dataset) * math.prod(preprocessor.shape), f"Preprocessing the images {preprocessor},")

    def compute_entry() -> PreprocessedTableEntry:
        pixels = np.empty((len(dataset), *preprocessor.shape), np.uint8)
        problems = [""] * len(dataset)
        for index, image in enumerate(dataset.pixels):
            pixels[index], problems[index] = convert_image(image)
        return PreprocessedTableEntry(pixels, np.array(problems))

    has_source_tone = dataset.source_fingerprints is None  # The digest is the same after a conversion of the tone.
    key = (dataset.digest, dataset.shape, has_source_tone, preprocessor)
    entry = load_or_compute(PreprocessedTableEntry, compute_entry, cache_directory, key=key)
    return replace(_replace_pixels(dataset, entry.pixels), problems=entry.problems)


def _replace_pixels(dataset: ImageDataset, pixels: np.ndarray) -> ImageDataset:
    """Return `dataset` with preprocessed `pixels`, and with the fingerprints and sizes of its source."""
    if pixels is dataset.pixels:
        return dataset
    source_sizes = dataset.source_sizes
    if source_sizes is None:
        source_sizes = np.tile(dataset.shape[:2], (len(dataset), 1))
    return replace(dataset, pixels=pixels, source_fingerprints=dataset.fingerprints, source_sizes=source_sizes)
