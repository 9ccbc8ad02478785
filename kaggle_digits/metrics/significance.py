"""Significance tests for the difference between two classifiers."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

SIGNIFICANCE_LEVEL = 0.05


@dataclass(frozen=True)
class PairedTestResult:
    """A classifier against a baseline, on the same images."""

    image_count: int
    accuracy: float
    accuracy_difference: float  # The classifier's accuracy minus the baseline's.
    win_count: int  # Images that only the classifier labels correctly.
    loss_count: int  # Images that only the baseline labels correctly.
    p_value: float


def run_mcnemar_test(is_correct: np.ndarray, is_baseline_correct: np.ndarray) -> PairedTestResult:
    """Run McNemar's exact two-sided test, whose null hypothesis is that a win and a loss are equally probable.

    Args:
        is_correct: For each image, whether the classifier labels it correctly.
        is_baseline_correct: The same for the baseline, in the same order.
    """
    from scipy.special import bdtr

    win_count = int((is_correct & ~is_baseline_correct).sum())
    loss_count = int((is_baseline_correct & ~is_correct).sum())
    one_sided_p_value = float(bdtr(min(win_count, loss_count), win_count + loss_count, 0.5))
    return PairedTestResult(
        image_count=len(is_correct),
        accuracy=float(is_correct.mean()),
        accuracy_difference=(win_count - loss_count) / len(is_correct),
        win_count=win_count,
        loss_count=loss_count,
        p_value=min(1.0, 2 * one_sided_p_value),
    )


def adjust_p_values(p_values: Sequence[float]) -> list[float]:
    """Apply Holm's correction for multiple comparisons.

    Args:
        p_values: One for each test, in any order.

    Returns:
        The adjusted values, in the same order.
    """
    order = np.argsort(p_values)
    remaining_test_counts = np.arange(len(order), 0, -1)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.array(p_values)[order] * remaining_test_counts)
    return [min(1.0, value) for value in adjusted.tolist()]
