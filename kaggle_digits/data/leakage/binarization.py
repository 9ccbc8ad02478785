"""Binarize grayscale references as a source's binary images were, since binarizing changes an image the most."""

import math

import numpy as np

from kaggle_digits.data.leakage.signatures import compute_signatures, to_unit_vectors

THRESHOLDS = (0.0, 0.25, 0.5, 0.75)  # Fractions of an image's peak contrast.
SAMPLE_SIZE = 64  # The number of binary images that the threshold is inferred from.
NEARBY_REFERENCE_COUNT = 32  # A binary image's original is among this many nearest references.
MIN_DISTANCE = 1e-4


def binarize_references(
    binary_ink: np.ndarray, reference_ink: np.ndarray, reference_pixels: np.ndarray, candidate_indices: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the indices of the references that may be originals of the binary images, and their binarized `ink`.

    Args:
        binary_ink: The `ink` of one or more binary images.
        reference_ink: The `ink` of `reference_pixels`.
        reference_pixels: Of shape (image_count, height, width, channel_count).
        candidate_indices: One or more references that are not binary.
    """
    sample = to_unit_vectors(binary_ink[:: math.ceil(len(binary_ink) / SAMPLE_SIZE)])
    correlations = sample @ to_unit_vectors(reference_ink[candidate_indices]).T
    count = min(NEARBY_REFERENCE_COUNT, len(candidate_indices))
    nearby_indices = candidate_indices[np.unique(correlations.argpartition(-count)[:, -count:])]

    def compute_mean_log_distance(threshold: float) -> float:
        references = to_unit_vectors(compute_signatures(reference_pixels[nearby_indices], threshold).ink)
        return float(np.log((1 - (sample @ references.T).max(axis=1)).clip(MIN_DISTANCE)).mean())

    threshold = min(THRESHOLDS, key=compute_mean_log_distance)
    indices = nearby_indices if len(sample) == len(binary_ink) else candidate_indices
    return indices, compute_signatures(reference_pixels[indices], threshold).ink
