"""Find probable label errors, using predictions of networks that did not train on those labels."""

import numpy as np

from kaggle_digits.metrics.calibration import TEMPERATURES, apply_temperature
from kaggle_digits.metrics.classification import get_label_probabilities

NOISE_RATES = np.geomspace(0.002, 0.3, 24)
NOISE_MODEL_TEMPERATURES = (*TEMPERATURES[::2], 10, 100)  # The last two fit a network that predicts at random.
LOG_LIKELIHOOD_TOLERANCE = 2  # A fit this close to the best is inside its 95% interval, approximately.
MIN_ERROR_PROBABILITY = 0.05  # Low, since reviewing a correct label costs less than keeping a wrong one.


def estimate_error_probabilities(probabilities: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return the probability that each label is wrong.

    The noise model replaces a fraction of the labels by another class, uniformly at random. The fit takes the lowest
    noise rate whose likelihood is within LOG_LIKELIHOOD_TOLERANCE of the maximum, with the best temperature for that
    rate. Bayes' rule then gives the posterior, so a weak network flags few labels, and noisy data has many flagged.

    Args:
        probabilities: Validation probabilities, of shape (image_count, class_count).
        labels: One class index for each image.
    """
    log_likelihoods = np.empty((len(NOISE_MODEL_TEMPERATURES), len(NOISE_RATES)))
    for index, temperature in enumerate(NOISE_MODEL_TEMPERATURES):
        kept, replaced = _compute_joint_probabilities(probabilities, labels, temperature)
        log_likelihoods[index] = np.log(kept + replaced).sum(axis=1)

    is_plausible_rate = log_likelihoods.max(axis=0) >= log_likelihoods.max() - LOG_LIKELIHOOD_TOLERANCE
    rate_index = is_plausible_rate.argmax()
    best_temperature = NOISE_MODEL_TEMPERATURES[log_likelihoods[:, rate_index].argmax()]
    kept, replaced = _compute_joint_probabilities(probabilities, labels, best_temperature)
    return np.asarray(replaced[rate_index] / (kept[rate_index] + replaced[rate_index]))


def find_label_errors(probabilities: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Find the labels that differ from the prediction and may be wrong.

    Args:
        probabilities: Validation probabilities, of shape (image_count, class_count).
        labels: One class index for each image.

    Returns:
        Their indices in `labels`, and their error probabilities, which are in descending order.
    """
    error_probabilities = estimate_error_probabilities(probabilities, labels)
    is_suspect = (error_probabilities > MIN_ERROR_PROBABILITY) & (probabilities.argmax(axis=1) != labels)
    indices = np.flatnonzero(is_suspect)
    indices = indices[np.argsort(-error_probabilities[indices], kind="stable")]
    return indices, error_probabilities[indices]


def _compute_joint_probabilities(
    probabilities: np.ndarray, labels: np.ndarray, temperature: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return P(label, kept) and P(label, replaced), each of shape (len(NOISE_RATES), image_count)."""
    label_probabilities = get_label_probabilities(apply_temperature(probabilities, temperature), labels)
    noise_rates = NOISE_RATES[:, None]
    other_class_count = probabilities.shape[1] - 1
    kept = (1 - noise_rates) * label_probabilities
    replaced = noise_rates * (1 - label_probabilities) / other_class_count
    return kept, replaced
