"""Choose a preprocessor from a sample of the training images."""

from collections.abc import Sequence

import numpy as np

from kaggle_digits.data.io.image_decoding import DecodedImage
from kaggle_digits.data.preprocessing.preprocessor import MNIST_IMAGE_SIZE, Preprocessor, is_mnist_form, resize_image
from kaggle_digits.data.preprocessing.tone import MNIST_TONE, has_mixed_polarity, match_tone, measure_training_tone

MAX_DEFAULT_PHOTO_SIZE = 64  # The output size for files that are large or differ in size.
MAX_PRESERVED_SIZE = 96  # Files that all have one size keep it up to this limit.
MIN_DIGIT_FRACTION = 0.8  # The fraction of the sample that must be digits for `auto` to choose `digits`.


def compute_mnist_form_fraction(sample: Sequence[np.ndarray]) -> float:
    """Return the fraction of the images in `sample` that are in MNIST's form."""
    return float(np.mean([is_mnist_form(pixels) for pixels in sample]))


def choose_for_table(sample: np.ndarray, kind: str, size: int) -> Preprocessor:
    """Choose the preprocessor for a pixel CSV or an IDX file. By default, its images keep their shape.

    Args:
        sample: `uint8`, of shape (image_count, height, width, channel_count).
        kind: `digits`, `resize`, or `auto` to infer it.
        size: The output height and width, or 0 to infer them.
    """
    normalized_sample = None if has_mixed_polarity(sample) else match_tone(sample, MNIST_TONE)
    images = list(sample if normalized_sample is None else normalized_sample)
    is_mnist_like = compute_mnist_form_fraction(images) >= MIN_DIGIT_FRACTION
    shape = sample[0].shape
    if kind == "auto":
        kind = "digits" if is_mnist_like else "resize"
    elif kind == "digits" and not is_mnist_like:
        shape = (MNIST_IMAGE_SIZE, MNIST_IMAGE_SIZE, 1)
    if size:
        shape = (size, size, shape[2])
    return create_preprocessor(kind, shape, list(sample))


def choose_for_image_files(
    sample: Sequence[DecodedImage], classes: Sequence[str], kind: str, size: int
) -> Preprocessor:
    """Choose the preprocessor for image files.

    Args:
        sample: Images of any shapes.
        classes: The dataset's class names.
        kind: `digits`, `resize`, or `auto` to infer it.
        size: The output height and width, or 0 to infer them.
    """
    images = [image.pixels for image in sample]
    source_sizes = [image.source_size for image in sample]
    is_mnist_like = compute_mnist_form_fraction(images) >= MIN_DIGIT_FRACTION
    if kind == "auto":
        kind = "digits" if is_mnist_like or _is_handwritten_digits(images, classes) else "resize"

    can_preserve_size = len(set(source_sizes)) == 1 and max(source_sizes[0]) <= MAX_PRESERVED_SIZE
    if kind == "digits":
        can_preserve_size = can_preserve_size and is_mnist_like
        default_size = MNIST_IMAGE_SIZE
        channel_count = 1
    else:
        default_size = min(MAX_DEFAULT_PHOTO_SIZE, int(np.median(source_sizes)))
        channel_count = max(pixels.shape[2] for pixels in images)

    if size:
        height, width = size, size
    elif can_preserve_size:
        height, width = source_sizes[0]
    else:
        height, width = default_size, default_size
    return create_preprocessor(kind, (height, width, channel_count), images)


def create_preprocessor(kind: str, shape: tuple[int, ...], sample: Sequence[np.ndarray]) -> Preprocessor:
    """Return the preprocessor of `kind` and `shape`, with the tone that the images in `sample` have in that shape."""
    if kind == "digits" or shape[2] != 1:
        return Preprocessor(kind, shape)
    resized_sample = np.stack([resize_image(pixels, shape) for pixels in sample])
    return Preprocessor(kind, shape, measure_training_tone(resized_sample))


def _is_handwritten_digits(images: Sequence[np.ndarray], classes: Sequence[str]) -> bool:
    """Return whether the classes are named by single digits and the images show handwriting."""
    if not all(len(name) == 1 and name.isdecimal() for name in classes):
        return False
    if set(classes) == {"0", "1"} and images[0].shape[2] == 3:
        return False  # Any binary task may use these names, and its classes may differ only in color.
    from kaggle_digits.data.preprocessing.handwriting import estimate_handwriting_fraction  # SciPy is slow to import.

    return estimate_handwriting_fraction(images) >= MIN_DIGIT_FRACTION
