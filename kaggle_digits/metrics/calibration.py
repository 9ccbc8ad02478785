"""Temperature scaling of class probabilities."""

import math

import numpy as np

from kaggle_digits.metrics.classification import compute_log_loss

TEMPERATURES = np.geomspace(0.2, 5, 65)
TEMPERATURE_PRIOR_WEIGHT = 2  # Keeps a run's temperature near 1 if its validation set is small.
MIN_SCALED_PROBABILITY = 1e-7  # No temperature could raise a probability of 0.


def apply_temperature(probabilities: np.ndarray, temperature: float) -> np.ndarray:
    """Return the probabilities that result from dividing the logits by `temperature`.

    Args:
        probabilities: Shape (image_count, class_count).
        temperature: A value below 1 sharpens each distribution, and one above 1 flattens it.
    """
    scaled = np.maximum(probabilities, MIN_SCALED_PROBABILITY) ** np.float32(1 / temperature)
    return np.asarray(scaled / scaled.sum(axis=1, keepdims=True))


def fit_temperature(probabilities: np.ndarray, labels: np.ndarray, prior_weight: float = 0) -> float:
    """Return the value in TEMPERATURES with the lowest log-loss. The loss has one minimum, so a bisection finds it.

    Args:
        probabilities: Shape (image_count, class_count).
        labels: One class index for each image.
        prior_weight: The summed loss is penalized by this times the squared logarithm of the temperature. Without a
            penalty, a few images that are all predicted correctly give the lowest temperature.
    """

    def compute_loss(index: int) -> float:
        temperature = float(TEMPERATURES[index])
        penalty = prior_weight * math.log(temperature) ** 2 / len(labels)
        return compute_log_loss(apply_temperature(probabilities, temperature), labels) + penalty

    low, high = 0, len(TEMPERATURES) - 1
    while low < high:
        middle = (low + high) // 2
        if compute_loss(middle) <= compute_loss(middle + 1):
            high = middle
        else:
            low = middle + 1
    return float(TEMPERATURES[low])
