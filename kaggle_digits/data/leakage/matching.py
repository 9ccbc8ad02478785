"""Decide which images are copies of reference images.

No limit on the distance separates copies from look-alikes: two people's 1s can be closer than a 5 and its JPEG. But a
look-alike has further neighbors that are almost as close, and a copy has not. So limits apply to the distance of the
nearest reference, and to its ratio to those of the next ones. Once a source is known to hold copies, they show how much
its encoding changes an image, and the limits widen to match.
"""

from dataclasses import dataclass

import numpy as np

from kaggle_digits.data.leakage.binarization import binarize_references
from kaggle_digits.data.leakage.neighbors import NEIGHBOR_COUNT, NeighborIndex, Neighbors
from kaggle_digits.data.leakage.signatures import (
    SIGNATURE_SIZE,
    Signatures,
    to_unit_vectors,
    transpose_thumbnails,
)

NO_MATCH = -1
SCREENING_LEAF_SIZE = 256
CONFIRMATION_LEAF_SIZE = 4096
MIN_CLEAR_ELONGATION = 1.5
MIN_DISTANCE = 1e-5  # Smaller distances are rounding errors.

# A certain copy. Each ratio is the nearest reference's distance over that of a further one.
MAX_INK_DISTANCE = 0.0015
MAX_FRAME_DISTANCE = 0.02  # Photographs differ far more from each other than digits do.
MAX_LAST_NEIGHBOR_RATIO = 0.04
MIN_CERTAIN_COUNT = 5  # This many show that a source holds copies.

# A suspected copy. By chance, a source has some, and more if there are few references.
MAX_SUSPECT_DISTANCE = 0.02
MAX_SECOND_NEIGHBOR_RATIO = 0.2
CHANCE_SUSPECT_COUNT = 5
CHANCE_SUSPECT_FRACTION = 0.002
CHANCE_SUSPECT_REFERENCE_COUNT = 3  # Divided by the reference count, it adds to the fraction.

# An image that resembles this fraction of its own source, within a multiple of its match's distance, is no evidence.
COMMON_SAMPLE_SIZE = 1024
MIN_COMMON_FRACTION = 0.01
COMMON_DISTANCE_FACTOR = 5

# The limits for a source that holds copies, as multiples of a quantile of the known copies.
KNOWN_COPY_QUANTILE = 0.9
DISTANCE_LIMIT_FACTOR = 5
RATIO_LIMIT_FACTOR = 10
MAX_WIDENED_DISTANCE = 0.05
MAX_OUTLIER_RATIO = 0.02  # With this margin, a copy may be as far as MAX_WIDENED_DISTANCE, whatever the others are.


@dataclass(frozen=True)
class _Limits:
    distance: float
    ratio: float

    def get_mask(self, neighbors: Neighbors) -> np.ndarray:
        return np.asarray((neighbors.distances[:, 0] <= self.distance) & (_get_ratios(neighbors, -1) <= self.ratio))


def find_matches(
    signatures: Signatures, reference_signatures: Signatures, reference_pixels: np.ndarray, *, is_same_set: bool = False
) -> np.ndarray:
    """Return for each image the index of the reference image that it is a copy of, or `NO_MATCH`.

    Args:
        signatures: Those of the images.
        reference_signatures: Those of `reference_pixels`.
        reference_pixels: One or more distinct images, of shape (image_count, height, width, channel_count).
        is_same_set: Whether the images are the references, so that none may match itself.
    """
    matches = np.full(len(signatures.ink), NO_MATCH)

    def match_remaining(mask: np.ndarray, thumbnails: np.ndarray, index: NeighborIndex, max_distance: float) -> None:
        indices = np.flatnonzero(mask & (matches == NO_MATCH))
        queries = to_unit_vectors(_orient_thumbnails(thumbnails[indices]))
        matches[indices] = _match_queries(queries, index, max_distance, indices if is_same_set else None)

    all_mask = np.ones(len(matches), bool)
    owners = np.arange(len(reference_pixels))
    if signatures.frame is not None and reference_signatures.frame is not None:
        both_polarities = np.concatenate([reference_signatures.frame, -reference_signatures.frame])
        index = _create_index(both_polarities, np.tile(owners, 2))
        match_remaining(all_mask, signatures.frame, index, MAX_FRAME_DISTANCE)
    binary_ink, gray_owners = signatures.ink[signatures.is_binary], owners[~reference_signatures.is_binary]
    if len(binary_ink) and len(gray_owners):
        gray_owners, ink = binarize_references(binary_ink, reference_signatures.ink, reference_pixels, gray_owners)
        match_remaining(signatures.is_binary, signatures.ink, _create_index(ink, gray_owners), MAX_INK_DISTANCE)
    match_remaining(all_mask, signatures.ink, _create_index(reference_signatures.ink, owners), MAX_INK_DISTANCE)
    return matches


def _compute_elongation(thumbnails: np.ndarray) -> np.ndarray:
    """Return a measure of how much taller than wide each thumbnail's content is. Transposition negates it."""
    squares = np.linspace(-1, 1, SIGNATURE_SIZE, dtype=np.float32) ** 2
    return np.asarray(thumbnails @ (squares[:, None] - squares).ravel() / thumbnails.shape[1])


def _orient_thumbnails(thumbnails: np.ndarray) -> np.ndarray:
    """Return `thumbnails` with the wide ones transposed, so that an image and its transpose have the same one."""
    is_wide = _compute_elongation(thumbnails) < 0
    oriented = thumbnails.copy()
    oriented[is_wide] = transpose_thumbnails(thumbnails[is_wide])
    return oriented


def _create_index(thumbnails: np.ndarray, owners: np.ndarray) -> NeighborIndex:
    """Return an index of the oriented `thumbnails`. Those whose orientation is ambiguous have both."""
    oriented = _orient_thumbnails(thumbnails)
    is_ambiguous = _compute_elongation(oriented) < MIN_CLEAR_ELONGATION
    references = np.concatenate([oriented, transpose_thumbnails(oriented[is_ambiguous])])
    return NeighborIndex(to_unit_vectors(references), np.concatenate([owners, owners[is_ambiguous]]))


def _match_queries(
    queries: np.ndarray, index: NeighborIndex, max_distance: float, own_indices: np.ndarray | None
) -> np.ndarray:
    """Return each query's match in `index`, other than the reference at its own index."""
    certain_limits = _Limits(max_distance, MAX_LAST_NEIGHBOR_RATIO)

    # Small leaves are fast but overestimate the further neighbors' distances, so they only select the candidates.
    screened = index.find_neighbors(queries, SCREENING_LEAF_SIZE, own_indices)
    candidates = np.flatnonzero(certain_limits.get_mask(screened) | _get_suspect_mask(screened))
    confirmed = index.find_neighbors(
        queries[candidates], CONFIRMATION_LEAF_SIZE, None if own_indices is None else own_indices[candidates]
    )
    certain_mask, suspect_mask = certain_limits.get_mask(confirmed), _get_suspect_mask(confirmed)
    matches = np.full(len(queries), NO_MATCH)
    is_distinctive = ~_get_common_mask(queries, candidates, confirmed.distances[:, 0])
    certain_mask &= is_distinctive
    suspect_mask &= is_distinctive
    matches[candidates[certain_mask]] = confirmed.indices[certain_mask]

    chance_fraction = CHANCE_SUSPECT_FRACTION + CHANCE_SUSPECT_REFERENCE_COUNT / len(index)
    if suspect_mask.sum() > CHANCE_SUSPECT_COUNT + chance_fraction * len(queries):
        limits = _fit_limits(confirmed, certain_mask | suspect_mask, certain_limits)
    elif certain_mask.sum() >= MIN_CERTAIN_COUNT:
        limits = _fit_limits(confirmed, certain_mask, certain_limits)
    else:
        return matches
    neighbors = index.find_neighbors(queries, CONFIRMATION_LEAF_SIZE, own_indices)
    copy_mask = limits.get_mask(neighbors) | _Limits(MAX_WIDENED_DISTANCE, MAX_OUTLIER_RATIO).get_mask(neighbors)
    return np.where(copy_mask, neighbors.indices, matches)


def _get_common_mask(queries: np.ndarray, candidates: np.ndarray, distances: np.ndarray) -> np.ndarray:
    """Return True for each candidate that is about as close to much of its own source as to its nearest reference.

    That holds for rendered characters or icons, where all images of a class are alike. Few references may then have
    the class, so that the margin over the further ones shows nothing.
    """
    sample = queries[:: max(1, len(queries) // COMMON_SAMPLE_SIZE)]
    min_count = max(NEIGHBOR_COUNT, MIN_COMMON_FRACTION * len(sample))
    common_mask = np.zeros(len(candidates), bool)
    for start in range(0, len(candidates), COMMON_SAMPLE_SIZE):
        batch = slice(start, start + COMMON_SAMPLE_SIZE)
        is_close = 1 - queries[candidates[batch]] @ sample.T <= COMMON_DISTANCE_FACTOR * distances[batch, None]
        common_mask[batch] = is_close.sum(axis=1) >= min_count
    return common_mask


def _fit_limits(neighbors: Neighbors, copy_mask: np.ndarray, min_limits: _Limits) -> _Limits:
    """Return limits that also cover the copies that changed more than those in `copy_mask`."""
    distance = float(np.quantile(neighbors.distances[copy_mask, 0], KNOWN_COPY_QUANTILE))
    ratio = float(np.quantile(_get_ratios(neighbors, -1)[copy_mask], KNOWN_COPY_QUANTILE))
    return _Limits(
        distance=max(min_limits.distance, min(DISTANCE_LIMIT_FACTOR * distance, MAX_WIDENED_DISTANCE)),
        ratio=max(min_limits.ratio, RATIO_LIMIT_FACTOR * ratio),
    )


def _get_suspect_mask(neighbors: Neighbors) -> np.ndarray:
    is_close = neighbors.distances[:, 0] <= MAX_SUSPECT_DISTANCE
    return np.asarray(is_close & (_get_ratios(neighbors, 1) <= MAX_SECOND_NEIGHBOR_RATIO))


def _get_ratios(neighbors: Neighbors, neighbor_index: int) -> np.ndarray:
    """Return the distance of each query's nearest neighbor over that of its neighbor at `neighbor_index`."""
    return np.asarray(neighbors.distances[:, 0] / neighbors.distances[:, neighbor_index].clip(MIN_DISTANCE))
