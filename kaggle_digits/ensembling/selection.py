"""Choose ensemble weights by greedy forward selection on validation probabilities."""

from collections.abc import Sequence

import numpy as np

from kaggle_digits.metrics.calibration import apply_temperature, fit_temperature
from kaggle_digits.metrics.classification import MIN_PROBABILITY, get_label_probabilities

SELECTION_ROUND_COUNT = 20
MIN_VALIDATION_COUNT = 20  # Distinct images that fitting weights or temperatures requires.


def average_calibrated_probabilities(
    member_probabilities: Sequence[np.ndarray], weights: Sequence[float], temperatures: Sequence[float]
) -> np.ndarray:
    """Return the weighted mean of the members' probabilities, each scaled by its temperature.

    Args:
        member_probabilities: One array of shape (image_count, class_count) for each member.
        weights: One non-negative weight for each member.
        temperatures: One temperature for each member.
    """
    calibrated = [
        apply_temperature(probabilities, temperature)
        for probabilities, temperature in zip(member_probabilities, temperatures, strict=True)
    ]
    return np.asarray(np.average(calibrated, axis=0, weights=weights), np.float32)


def select_weights(member_probabilities: Sequence[np.ndarray], labels: np.ndarray) -> tuple[list[float], list[float]]:
    """Select members with replacement: each round adds the one that lowers the log-loss most.

    The result is that of the first round within one standard error of the best round, so a member whose gain is
    only noise gets the weight 0.

    Args:
        member_probabilities: One array of shape (image_count, class_count) for each member.
        labels: One class index for each image.

    Returns:
        The members' weights, which sum to 1, and their temperatures.
    """
    temperatures = [fit_temperature(probabilities, labels) for probabilities in member_probabilities]
    label_probabilities = MIN_PROBABILITY + np.array(
        [
            get_label_probabilities(apply_temperature(probabilities, temperature), labels)
            for probabilities, temperature in zip(member_probabilities, temperatures, strict=True)
        ]
    )

    selection_counts = np.zeros(len(member_probabilities))
    weights_by_round = []
    losses_by_round = []
    for ensemble_size in range(1, SELECTION_ROUND_COUNT + 1):
        # Shape (member_count, image_count): the losses if that member is added.
        candidate_losses = -np.log((selection_counts @ label_probabilities + label_probabilities) / ensemble_size)
        selected_index = candidate_losses.mean(axis=1).argmin()
        selection_counts[selected_index] += 1
        weights_by_round.append(selection_counts / ensemble_size)
        losses_by_round.append(candidate_losses[selected_index])

    best_losses = min(losses_by_round, key=np.mean)
    is_near_best = [_is_within_standard_error(losses - best_losses) for losses in losses_by_round]
    return weights_by_round[is_near_best.index(True)].tolist(), temperatures


def _is_within_standard_error(differences: np.ndarray) -> bool:
    return bool(differences.mean() <= differences.std() / np.sqrt(len(differences)))


def assign_folds(fingerprints: np.ndarray, fold_count: int) -> np.ndarray:
    """Return each image's fold index for `cross_fit_ensemble`. Duplicates are in the same fold.

    Args:
        fingerprints: One for each image.
        fold_count: The number of folds.
    """
    _, distinct_indices = np.unique(fingerprints, return_inverse=True)
    return np.asarray(distinct_indices % fold_count)


def cross_fit_ensemble(member_probabilities: Sequence[np.ndarray], labels: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """Return out-of-fold probabilities: each fold uses weights and temperatures that were fitted on the others.

    Args:
        member_probabilities: One array of shape (image_count, class_count) for each member.
        labels: One class index for each image.
        folds: One fold index for each image.
    """
    ensemble_probabilities = np.empty_like(member_probabilities[0])
    for fold in np.unique(folds):
        fold_mask = folds == fold
        weights, temperatures = select_weights(
            [probabilities[~fold_mask] for probabilities in member_probabilities], labels[~fold_mask]
        )
        ensemble_probabilities[fold_mask] = average_calibrated_probabilities(
            [probabilities[fold_mask] for probabilities in member_probabilities], weights, temperatures
        )
    return ensemble_probabilities
