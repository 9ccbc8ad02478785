"""Split a labeled dataset into a practice competition's training set and the two halves of its test set."""

from dataclasses import dataclass

import numpy as np

from kaggle_digits.data.dataset import ImageDataset
from kaggle_digits.errors import DigitsError

MIN_IMAGE_COUNT = 20
MIN_CLASS_COUNT = 2
MIN_TEST_IMAGE_COUNT = 2  # One for each half.
TEST_STRIDE = 5  # Every fifth image of a class is a test image.
TRAIN, PUBLIC, PRIVATE = range(3)


@dataclass(frozen=True, eq=False)
class PracticeSplit:
    train_indices: np.ndarray
    test_indices: np.ndarray
    test_labels: np.ndarray  # One for each of `test_indices`.
    private_mask: np.ndarray  # One for each of `test_indices`.
    has_known_test_labels: bool  # Whether entrants can look up the label of a test image.


def split_dataset(dataset: ImageDataset, known_mask: np.ndarray, seed: int | None) -> PracticeSplit:
    """Return a stratified split that entrants cannot reproduce.

    A reproducible shuffle would reveal each test image's index in a source that is sorted by class. So the shuffle
    is seeded with the digest of the whole dataset, labels included, which also keeps the scores repeatable. The test
    images are then shuffled again, so that splitting the same public source does not give the labels by id.

    Args:
        dataset: The labeled images. Those with the same value in its `groups` stay together.
        known_mask: True for each image whose label entrants can look up. Such an image is in the test set only if its
            class has too few others.
        seed: Makes the order of the test images repeatable. It does not affect which images they are.

    Raises:
        DigitsError: If `dataset` has no labels, or too few images or classes.
    """
    if dataset.labels is None:
        raise DigitsError("These images have no labels, and a practice competition needs them as its answers.")
    dataset_seed = int(dataset.digest, 16)
    shuffled_indices = np.random.default_rng(dataset_seed).permutation(len(dataset))
    subsets = _assign_subsets(
        dataset.groups[shuffled_indices], dataset.labels[shuffled_indices], known_mask[shuffled_indices]
    )

    order_rng = np.random.default_rng(None if seed is None else [seed, dataset_seed])
    test_order = order_rng.permutation(np.flatnonzero(subsets != TRAIN))
    test_indices = shuffled_indices[test_order]
    return PracticeSplit(
        train_indices=shuffled_indices[subsets == TRAIN],
        test_indices=test_indices,
        test_labels=dataset.labels[test_indices],
        private_mask=subsets[test_order] == PRIVATE,
        has_known_test_labels=bool(known_mask[test_indices].any()),
    )


def _assign_subsets(groups: np.ndarray, labels: np.ndarray, known_mask: np.ndarray) -> np.ndarray:
    """Return TRAIN, PUBLIC or PRIVATE for each image. The two halves alternate, and copies get the same subset."""
    _, first_indices, inverse_indices = np.unique(groups, return_index=True, return_inverse=True)
    unique_count = len(first_indices)
    unique_labels = labels[first_indices]
    class_order = np.lexsort((first_indices, unique_labels))
    is_known = np.isin(np.arange(unique_count), inverse_indices[known_mask])
    test_indices = class_order[_select_test_images(unique_labels[class_order], is_known[class_order])]

    class_count = len(np.unique(unique_labels))
    if unique_count < MIN_IMAGE_COUNT or len(test_indices) < MIN_TEST_IMAGE_COUNT or class_count < MIN_CLASS_COUNT:
        raise DigitsError(
            f"A practice competition takes {MIN_IMAGE_COUNT} or more different images, in two or more classes of "
            f"{TEST_STRIDE} or more, but got {unique_count:,} in {class_count}."
        )

    subsets = np.full(unique_count, TRAIN)
    subsets[test_indices[::2]] = PUBLIC
    subsets[test_indices[1::2]] = PRIVATE
    return subsets[inverse_indices]


def _select_test_images(sorted_labels: np.ndarray, known_mask: np.ndarray) -> np.ndarray:
    """Return True for every fifth image of each class. Other images of the class replace those in `known_mask`."""
    class_starts = np.searchsorted(sorted_labels, sorted_labels)
    class_sizes = np.searchsorted(sorted_labels, sorted_labels, side="right") - class_starts
    indices_within_class = np.arange(len(sorted_labels)) - class_starts
    is_on_stride = indices_within_class % TEST_STRIDE == TEST_STRIDE - 1

    priority_order = np.lexsort((~is_on_stride, known_mask, sorted_labels))
    test_mask = np.empty(len(sorted_labels), bool)
    test_mask[priority_order] = indices_within_class < class_sizes // TEST_STRIDE
    return test_mask
