"""Scores of class probabilities against true labels."""

import numpy as np

MIN_PROBABILITY = 1e-12  # Keeps the logarithm finite.


def get_label_probabilities(probabilities: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return the probability of each image's label.

    Args:
        probabilities: Shape (image_count, class_count).
        labels: One class index for each image.
    """
    return np.asarray(probabilities[np.arange(len(labels)), labels])


def compute_log_losses(probabilities: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return each image's log-loss.

    Args:
        probabilities: Shape (image_count, class_count).
        labels: One class index for each image.
    """
    return np.asarray(-np.log(np.maximum(get_label_probabilities(probabilities, labels), MIN_PROBABILITY)))


def compute_log_loss(probabilities: np.ndarray, labels: np.ndarray) -> float:
    """Return the mean of `compute_log_losses`, which takes the same arguments."""
    return float(compute_log_losses(probabilities, labels).mean())
