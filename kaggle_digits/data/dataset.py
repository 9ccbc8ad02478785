"""`ImageDataset`, which every reader returns, with its fingerprints, validation buckets and size limits."""

import hashlib
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kaggle_digits.config.recipe import BUCKET_COUNT
from kaggle_digits.errors import DigitsError

MAX_VALIDATION_SAMPLE_SIZE = 2100
MAX_PIXEL_COUNT = 2**32  # Of one dataset in memory.
MAX_IMAGE_SIZE = 256  # Height and width of an image in a pixel CSV or an IDX file.
FINGERPRINT_DTYPE = np.dtype("<u8")
SIGNED_INTEGER_PATTERN = re.compile(r"0|-?[1-9][0-9]{0,98}")


@dataclass(frozen=True, eq=False)
class ImageDataset:
    """Images of one shape, with their ids and labels.

    Attributes:
        pixels: `uint8`, of shape (image_count, height, width, channel_count).
        ids: One integer or string for each image.
        classes: The class names. Empty if the dataset is unlabeled.
        labels: Each image's index in `classes`.
        source_fingerprints: Each image's fingerprint before preprocessing.
        source_sizes: Each image's height and width before preprocessing.
        problems: For each preprocessed image, why it does not show exactly one digit, or an empty string.
        group_fingerprints: For each image, the lowest fingerprint among it and its copies, if some have another.
        validation_mask: True for the images of the source's predefined validation set, if that is used.
    """

    pixels: np.ndarray
    ids: np.ndarray
    classes: tuple[str, ...] = ()
    labels: np.ndarray | None = None
    source_fingerprints: np.ndarray | None = None
    source_sizes: np.ndarray | None = None
    problems: np.ndarray | None = None
    group_fingerprints: np.ndarray | None = None
    validation_mask: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.pixels)

    @property
    def shape(self) -> tuple[int, ...]:
        """The height, width and channel count of one image."""
        return self.pixels.shape[1:]

    @cached_property
    def fingerprints(self) -> np.ndarray:
        """A 64-bit hash of each image before preprocessing, so that preprocessing cannot hide a duplicate."""
        return self.pixel_fingerprints if self.source_fingerprints is None else self.source_fingerprints

    @cached_property
    def pixel_fingerprints(self) -> np.ndarray:
        """A 64-bit hash of each image in `pixels`."""
        return compute_fingerprints(self.pixels)

    @property
    def groups(self) -> np.ndarray:
        """A value for each image that is equal for its copies. `LeakChecker.group_copies` finds the inexact ones."""
        return self.fingerprints if self.group_fingerprints is None else self.group_fingerprints

    @property
    def problem_mask(self) -> np.ndarray:
        """True for each image that has an entry in `problems`."""
        return np.zeros(len(self), bool) if self.problems is None else self.problems != ""

    @cached_property
    def digest(self) -> str:
        """A hash of the images, their order and their labels. It does not depend on the file format."""
        label_bytes = b"" if self.labels is None else self.labels.astype("<i4").tobytes()
        return hashlib.sha256(self.fingerprints.tobytes() + label_bytes + repr(self.classes).encode()).hexdigest()

    @cached_property
    def buckets(self) -> np.ndarray:
        """Each image's validation bucket: stratified by class, equal for copies, and independent of image order."""
        assert self.labels is not None
        unique_fingerprints, unique_indices = np.unique(self.fingerprints, return_inverse=True)
        unique_count = len(unique_fingerprints)
        # Duplicates with conflicting labels are stratified by the lowest of them.
        unique_labels = np.full(unique_count, len(self.classes))
        np.minimum.at(unique_labels, unique_indices, self.labels)
        unique_buckets = np.empty(unique_count, np.uint8)
        unique_buckets[np.argsort(unique_labels, kind="stable")] = np.arange(unique_count) % BUCKET_COUNT
        # Inexact copies take the bucket of their lowest fingerprint, so finding them moves no other image.
        return unique_buckets[np.searchsorted(unique_fingerprints, self.groups)]

    def get_problems_by_index(self) -> dict[int, str]:
        """Return the non-empty entries of `problems`."""
        if self.problems is None:
            return {}
        return {index: problem for index, problem in enumerate(self.problems.tolist()) if problem}

    def select(self, indices: np.ndarray | slice) -> "ImageDataset":
        """Return the images at `indices`, which is an index array, a boolean mask or a slice."""

        def select_optional(array: np.ndarray | None) -> np.ndarray | None:
            return None if array is None else array[indices]

        return ImageDataset(
            pixels=self.pixels[indices],
            ids=self.ids[indices],
            classes=self.classes,
            labels=select_optional(self.labels),
            source_fingerprints=select_optional(self.source_fingerprints),
            source_sizes=select_optional(self.source_sizes),
            problems=select_optional(self.problems),
            group_fingerprints=select_optional(self.group_fingerprints),
            validation_mask=select_optional(self.validation_mask),
        )

    def get_overlap_mask(self, other: "ImageDataset") -> np.ndarray:
        """Return True for each image that is identical to one of `other`, before or after preprocessing."""
        has_same_source = np.isin(self.fingerprints, other.fingerprints)
        has_same_pixels = np.isin(self.pixel_fingerprints, other.pixel_fingerprints) & ~self.problem_mask
        return np.asarray(has_same_source | has_same_pixels)


def sample_validation_indices(indices: np.ndarray) -> np.ndarray:
    """Return an evenly spaced subset of `indices` that is small enough to evaluate repeatedly during training."""
    return indices[:: math.ceil(len(indices) / MAX_VALIDATION_SAMPLE_SIZE)]


def compute_fingerprint(content: bytes | memoryview) -> bytes:
    """Return a 64-bit hash of `content`."""
    return hashlib.sha256(content).digest()[: FINGERPRINT_DTYPE.itemsize]


def compute_fingerprints(pixels: np.ndarray) -> np.ndarray:
    """Return the fingerprint of each image in `pixels`, as an integer."""
    flat_images = np.ascontiguousarray(pixels).reshape(len(pixels), math.prod(pixels.shape[1:]))
    return np.frombuffer(b"".join([compute_fingerprint(image.data) for image in flat_images]), FINGERPRINT_DTYPE)


def natural_sort_key(name: str) -> tuple[list[str | int], str]:
    """Return a key that sorts `img_2` before `img_10`."""
    tokens = re.split(r"(\d{1,99})", name)  # The digit groups are at the odd indices.
    return [int(token) if index % 2 else token for index, token in enumerate(tokens)], name


def encode_class_names(names: Sequence[str], *, signed: bool = False) -> tuple[tuple[str, ...], np.ndarray]:
    """Convert class names to labels.

    Args:
        names: The class name of each image.
        signed: Whether negative numbers count as integers. The order of the classes is part of a dataset's digest, and
            stored runs have class directories with such names in text order.

    Returns:
        The distinct names, sorted numerically if all are integers, and each image's index among them.
    """
    unique_names = set(names)
    if all(name.isdecimal() for name in unique_names):
        classes = sorted(unique_names, key=natural_sort_key)
    elif signed and all(SIGNED_INTEGER_PATTERN.fullmatch(name) for name in unique_names):
        classes = sorted(unique_names, key=int)
    else:
        classes = sorted(unique_names)
    index_by_name = {name: index for index, name in enumerate(classes)}
    return tuple(classes), np.array([index_by_name[name] for name in names], np.int32)


def check_pixel_count(pixel_count: int, subject: object) -> None:
    """Raise if `pixel_count` exceeds `MAX_PIXEL_COUNT`. The error message starts with `subject`."""
    if pixel_count > MAX_PIXEL_COUNT:
        raise DigitsError(f"{subject} exceeds the limit of {MAX_PIXEL_COUNT:,} pixels. Use fewer or smaller images.")


def get_size_range(dataset: ImageDataset) -> dict[str, list[int]]:
    """Return the height and width of the `smallest`, `median` and `largest` image of `dataset` before preprocessing."""
    sizes = np.array([dataset.shape[:2]]) if dataset.source_sizes is None else dataset.source_sizes
    sizes_by_area = sizes[np.argsort(sizes.prod(axis=1), kind="stable")].tolist()
    return {"smallest": sizes_by_area[0], "median": sizes_by_area[len(sizes) // 2], "largest": sizes_by_area[-1]}
