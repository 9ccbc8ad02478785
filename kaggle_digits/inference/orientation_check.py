"""Detect a source that a run predicts far better when its images are transposed."""

from dataclasses import dataclass

import numpy as np

from kaggle_digits.data.dataset import ImageDataset
from kaggle_digits.data.preprocessing.orientation import TRANSPOSED_ADVICE, can_transpose, is_consistent_gain
from kaggle_digits.data.preprocessing.sampling import MIN_SET_SIZE, get_sample_indices
from kaggle_digits.errors import DigitsError

PROBE_SIZE = 128
MAX_ERROR_RATIO = 0.5  # The error rate of the transposed images over that of the images as they are.
MAX_UNCERTAINTY_RATIO = 0.4  # The same for 1 minus confidence.
# The transposes of one unfamiliar symbol may all resemble one class, so a gain counts only across classes.
MAX_CLASS_FRACTION = 0.75


@dataclass(frozen=True, eq=False)
class OrientationProbe:
    """A run's probabilities for a sample of a source, as it is and transposed.

    Attributes:
        indices: The sample's indices in the source.
        probabilities: Shape (len(indices), class_count).
        transposed_probabilities: The same shape.
    """

    indices: np.ndarray
    probabilities: np.ndarray
    transposed_probabilities: np.ndarray


def choose_probe_indices(dataset: ImageDataset) -> np.ndarray:
    """Return the indices of the images to predict transposed too. Empty if there are too few to decide by."""
    readable_indices = np.flatnonzero(~dataset.problem_mask)
    if len(readable_indices) < MIN_SET_SIZE or not can_transpose(dataset.shape):
        return readable_indices[:0]
    return readable_indices[get_sample_indices(len(readable_indices), PROBE_SIZE)]


def check_orientation(probe: OrientationProbe, true_labels: np.ndarray | None) -> None:
    """Raise if the transposed images fit the run far better.

    Args:
        probe: The predictions to compare.
        true_labels: The class index of each image in the source. Without them, confidence decides.
    """
    if not len(probe.indices):
        return
    predicted_labels = probe.probabilities.argmax(axis=1)
    transposed_labels = probe.transposed_probabilities.argmax(axis=1)
    if np.bincount(transposed_labels).max() > MAX_CLASS_FRACTION * len(transposed_labels):
        return
    if true_labels is None:
        metric, max_ratio = "mean confidence", MAX_UNCERTAINTY_RATIO
        scores, transposed_scores = probe.probabilities.max(axis=1), probe.transposed_probabilities.max(axis=1)
    else:
        metric, max_ratio = "accuracy", MAX_ERROR_RATIO
        labels = true_labels[probe.indices]
        scores, transposed_scores = predicted_labels == labels, transposed_labels == labels

    is_far_better = 1 - transposed_scores.mean() < max_ratio * (1 - scores.mean())
    if is_far_better and is_consistent_gain(scores, transposed_scores):
        raise DigitsError(
            f"These images are transposed relative to the run's training images: the {metric} on {len(scores)} of "
            f"them is {scores.mean():.2f}, but {transposed_scores.mean():.2f} with rows and columns swapped. "
            f"{TRANSPOSED_ADVICE}"
        )
