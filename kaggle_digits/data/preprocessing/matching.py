"""Check that preprocessed test images are of the same form as the training images, by their nearest neighbors."""

import math

import numpy as np

from kaggle_digits.data.dataset import ImageDataset
from kaggle_digits.data.preprocessing.orientation import (
    TRANSPOSED_ADVICE,
    can_transpose,
    is_consistent_gain,
    transpose_images,
)
from kaggle_digits.data.preprocessing.sampling import MIN_SET_SIZE, sample_pixels
from kaggle_digits.errors import DigitsError

TRAINING_SAMPLE_SIZE = 1000
TEST_SAMPLE_SIZE = 200
MAX_COMPARED_SIZE = 32  # Larger images are subsampled to this height and width.
MAX_PROBLEM_FRACTION = 0.5
MAX_CONTRAST_RATIO = 4

# An image's similarity is its correlation with the nearest training image.
MAX_TRANSPOSED_DISTANCE_RATIO = 0.8  # Distance is 1 minus similarity.
MIN_TRAINING_SIMILARITY = 0.6  # Training images that resemble each other less say nothing about the test images.
MIN_TEST_SIMILARITY_RATIO = 0.5  # Of the training images' own.


class MismatchError(DigitsError):
    """Images cannot be brought to the form of the training images."""


def check_test_images(dataset: ImageDataset, test_dataset: ImageDataset) -> None:
    """Raise if a network that is trained on `dataset` could not predict `test_dataset`.

    Args:
        dataset: The preprocessed training images.
        test_dataset: The test images, with the same preprocessing.

    Raises:
        MismatchError: If the test images show no digits, or are transposed, on another scale or of another kind.
    """
    if min(len(dataset), len(test_dataset)) < MIN_SET_SIZE:
        return
    if test_dataset.problem_mask.mean() > MAX_PROBLEM_FRACTION:
        raise _create_mismatch_error(
            f"{test_dataset.problem_mask.sum():,} of {len(test_dataset):,} show no single digit"
        )
    training_sample = sample_pixels(dataset.pixels, TRAINING_SAMPLE_SIZE)
    test_sample = sample_pixels(test_dataset.pixels, TEST_SAMPLE_SIZE)
    _check_contrast(training_sample, test_sample)

    references = _to_unit_vectors(training_sample)
    similarities = _measure_similarities(test_sample, references)
    if can_transpose(dataset.shape):
        transposed_similarities = _measure_similarities(transpose_images(test_sample), references)
        is_far_nearer = 1 - transposed_similarities.mean() < MAX_TRANSPOSED_DISTANCE_RATIO * (1 - similarities.mean())
        if is_far_nearer and is_consistent_gain(similarities, transposed_similarities):
            raise MismatchError(f"The training and test images are transposed to each other. {TRANSPOSED_ADVICE}")

    even_sample = sample_pixels(training_sample[::2])  # Compared with the odd images, so that none matches itself.
    training_similarity = _measure_similarities(even_sample, references[1::2]).mean()
    is_unlike = similarities.mean() < MIN_TEST_SIMILARITY_RATIO * training_similarity
    if is_unlike and training_similarity >= MIN_TRAINING_SIMILARITY:
        raise _create_mismatch_error(
            f"their mean correlation with the nearest training image is {similarities.mean():.2f}, against "
            f"{training_similarity:.2f} among the training images, so their content, polarity or pixel order differs"
        )


def _check_contrast(training_sample: np.ndarray, test_sample: np.ndarray) -> None:
    """Raise if the scales differ, which preprocessing leaves as they are in photographs."""
    training_range, test_range = int(np.ptp(training_sample)), int(np.ptp(test_sample))
    if 0 < MAX_CONTRAST_RATIO * min(training_range, test_range) < max(training_range, test_range):
        raise _create_mismatch_error(
            f"their pixels range from {test_sample.min()} to {test_sample.max()}, those of the training images from "
            f"{training_sample.min()} to {training_sample.max()}, and photographs are not rescaled"
        )


def _create_mismatch_error(cause: str) -> MismatchError:
    return MismatchError(
        f"The test images cannot be matched to the training images: {cause}. "
        "Give test images of the same form with --test."
    )


def _measure_similarities(pixels: np.ndarray, references: np.ndarray) -> np.ndarray:
    """Return each image's highest correlation with `references`, a result of `_to_unit_vectors`."""
    return np.asarray((_to_unit_vectors(pixels) @ references.T).max(axis=1))


def _to_unit_vectors(pixels: np.ndarray) -> np.ndarray:
    """Return each image as a vector of mean 0 and length 1, or as zeros if it is uniform."""
    stride = math.ceil(max(pixels.shape[1:3]) / MAX_COMPARED_SIZE)
    vectors = pixels[:, ::stride, ::stride].reshape(len(pixels), -1).astype(np.float32)
    vectors -= vectors.mean(axis=1, keepdims=True)
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1))
