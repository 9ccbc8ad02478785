"""`LeakChecker`: the one check for copies, which training, inspection, submission and the validation split share."""

import hashlib
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from kaggle_digits.data.cache import load_or_compute
from kaggle_digits.data.dataset import ImageDataset
from kaggle_digits.data.leakage.matching import NO_MATCH, find_matches
from kaggle_digits.data.leakage.signatures import Signatures, compute_signatures
from kaggle_digits.data.preprocessing.preprocessor import Preprocessor, is_mnist_form

MAX_IRREGULAR_FRACTION = 0.05  # With more images outside MNIST's strict form, a dataset is not in that form.


@dataclass(frozen=True, eq=False)
class _MaskEntry:
    """A cache entry with one boolean for each image."""

    mask: np.ndarray


@dataclass(frozen=True, eq=False)
class _IndicesEntry:
    """A cache entry with one image index for each image."""

    indices: np.ndarray


@dataclass(frozen=True)
class LeakChecker:
    """Finds copies of images by their content.

    Attributes:
        cache_directory: The directory of the disk cache. None disables it.
    """

    cache_directory: Path | None = None

    def load_signatures(self, dataset: ImageDataset) -> Signatures:
        """Return the signatures of the images of `dataset`."""
        key = ("signatures", _hash_pixels(dataset))
        return load_or_compute(Signatures, lambda: compute_signatures(dataset.pixels), self.cache_directory, key=key)

    def get_overlap_mask(self, dataset: ImageDataset, reference: ImageDataset) -> np.ndarray:
        """Return True for each image of `dataset` that is an image of `reference`, or a copy of one."""
        return self.add_copies(dataset.get_overlap_mask(reference), self.load_signatures(dataset), reference)

    def add_copies(self, overlap_mask: np.ndarray, signatures: Signatures, reference: ImageDataset) -> np.ndarray:
        """Return `overlap_mask` with True also for the copies of the images of `reference`.

        Args:
            overlap_mask: True for the images that are already known to be in `reference`.
            signatures: One for each image.
            reference: The images to find copies of.
        """

        def compute_entry() -> _MaskEntry:
            _, indices = np.unique(reference.pixel_fingerprints, return_index=True)
            pixels = reference.pixels[indices]
            mask = _add_matches(overlap_mask, signatures, self.load_signatures(reference).select(indices), pixels)
            if mask.any() and len(corrected_pixels := _correct_irregular_digits(pixels)):
                mask = _add_matches(mask, signatures, compute_signatures(corrected_pixels), corrected_pixels)
            return _MaskEntry(mask)

        content_hash = hashlib.sha256(signatures.ink.tobytes() + overlap_mask.tobytes()).hexdigest()
        key = ("overlap", content_hash, _hash_pixels(reference))
        return load_or_compute(_MaskEntry, compute_entry, self.cache_directory, key=key).mask

    def group_copies(self, dataset: ImageDataset) -> ImageDataset:
        """Return `dataset` with the `group_fingerprints` of its copies. A dataset without any is returned as it is."""
        key = ("groups", _hash_pixels(dataset), dataset.digest)
        groups = load_or_compute(
            _IndicesEntry, lambda: _IndicesEntry(self._find_groups(dataset)), self.cache_directory, key=key
        ).indices
        lowest_fingerprints = dataset.fingerprints.copy()
        np.minimum.at(lowest_fingerprints, groups, dataset.fingerprints)
        if np.array_equal(lowest_fingerprints[groups], dataset.fingerprints):
            return dataset
        return replace(dataset, group_fingerprints=lowest_fingerprints[groups])

    def _find_groups(self, dataset: ImageDataset) -> np.ndarray:
        """Return for each image the index of one image, which is the same for all of its copies."""
        # Preprocessing leaves the same blank image of every file that shows no digit.
        fingerprints = np.where(dataset.problem_mask, dataset.fingerprints, dataset.pixel_fingerprints)
        _, indices, groups = np.unique(fingerprints, return_index=True, return_inverse=True)
        all_signatures = self.load_signatures(dataset)
        # An image matches only its nearest copy, so one image of each group is matched again until no groups merge.
        while True:
            signatures = all_signatures.select(indices)
            matches = find_matches(signatures, signatures, dataset.pixels[indices], is_same_set=True)
            if (matches == NO_MATCH).all():
                return np.asarray(indices[groups])
            _, first_members, components = np.unique(_label_components(matches), return_index=True, return_inverse=True)
            indices, groups = indices[first_members], components[groups]


def _add_matches(
    mask: np.ndarray, signatures: Signatures, reference_signatures: Signatures, reference_pixels: np.ndarray
) -> np.ndarray:
    """Return `mask` with True also for the images that match a reference."""
    extended_mask = mask.copy()
    extended_mask[~mask] = find_matches(signatures.select(~mask), reference_signatures, reference_pixels) != NO_MATCH
    return extended_mask


def _correct_irregular_digits(pixels: np.ndarray) -> np.ndarray:
    """Return the few digits outside MNIST's strict form, as the preprocessing of an inverted copy redraws them."""
    irregular_pixels = pixels[~is_mnist_form(pixels, strict=True)]
    if len(irregular_pixels) > MAX_IRREGULAR_FRACTION * len(pixels):
        return pixels[:0]
    preprocessor = Preprocessor("digits", pixels.shape[1:])
    return np.array([preprocessor.apply(~image)[0] for image in irregular_pixels])


def _label_components(matches: np.ndarray) -> np.ndarray:
    """Return a label for each image that is equal for the images that `matches` connects."""
    from scipy.sparse import coo_array, csgraph  # SciPy is slow to import.

    indices = np.flatnonzero(matches != NO_MATCH)
    graph = coo_array((np.ones(len(indices)), (indices, matches[indices])), shape=(len(matches), len(matches)))
    return np.asarray(csgraph.connected_components(graph, directed=False)[1])


def _hash_pixels(dataset: ImageDataset) -> str:
    return hashlib.sha256(dataset.pixel_fingerprints.tobytes() + repr(dataset.shape).encode()).hexdigest()
