"""The statistics of a confusion matrix."""

from collections.abc import Sequence
from typing import TypedDict

import numpy as np

LOWER_QUANTILE = 0.025  # Of a 95% interval.
UPPER_QUANTILE = 0.975


class ClassMetrics(TypedDict):
    """One class against all the others. A ratio whose denominator is 0 is None."""

    count: int
    sensitivity: float | None
    specificity: float | None
    precision: float | None
    negative_predictive_value: float | None
    f1: float | None
    prevalence: float
    detection_rate: float
    detection_prevalence: float
    balanced_accuracy: float | None


class ConfusionSummary(TypedDict):
    """A confusion matrix and its statistics."""

    count: int
    unanswered: int  # Images without a prediction, which count as errors.
    accuracy: float
    accuracy_interval: list[float]
    no_information_rate: float  # The fraction of the images in the largest class.
    p_value: float  # Of the one-sided binomial test of `accuracy` against `no_information_rate`.
    kappa: float | None
    confusion: list[list[int]]
    classes: list[str]
    per_class: dict[str, ClassMetrics]


def compute_confusion_matrix(predicted_labels: np.ndarray, true_labels: np.ndarray, class_count: int) -> np.ndarray:
    """Return the image counts, with a row for each predicted class and a column for each true class.

    Args:
        predicted_labels: One class index for each image.
        true_labels: One class index for each image.
        class_count: The size of the matrix.
    """
    cell_indices = predicted_labels.astype(np.int64) * class_count + true_labels
    return np.bincount(cell_indices, minlength=class_count**2).reshape(class_count, class_count)


def compute_accuracy_interval(correct_count: int, image_count: int) -> list[float]:
    """Return the bounds of the exact (Clopper-Pearson) 95% interval of `correct_count / image_count`."""
    from scipy.special import betaincinv

    error_count = image_count - correct_count
    low = float(betaincinv(correct_count, error_count + 1, LOWER_QUANTILE)) if correct_count else 0.0
    high = float(betaincinv(correct_count + 1, error_count, UPPER_QUANTILE)) if error_count else 1.0
    return [low, high]


def summarize_confusion_matrix(
    matrix: np.ndarray, classes: Sequence[str], unanswered_counts: np.ndarray | None = None
) -> ConfusionSummary:
    """Return the overall and the per-class statistics.

    Args:
        matrix: The result of `compute_confusion_matrix`.
        classes: The class names, in the order of `matrix`.
        unanswered_counts: For each true class, the number of images without a prediction.
    """
    from scipy.special import betainc

    predicted_counts = matrix.sum(axis=1)
    true_counts = matrix.sum(axis=0)
    if unanswered_counts is not None:
        true_counts = true_counts + unanswered_counts
    image_count = int(true_counts.sum())
    correct_count = int(matrix.trace())

    accuracy = correct_count / image_count
    expected_agreement = float(true_counts @ predicted_counts) / image_count**2
    no_information_rate = float(true_counts.max()) / image_count
    p_value = 1.0
    if correct_count:
        p_value = float(betainc(correct_count, image_count - correct_count + 1, no_information_rate))

    return ConfusionSummary(
        count=image_count,
        unanswered=image_count - int(predicted_counts.sum()),
        accuracy=accuracy,
        accuracy_interval=compute_accuracy_interval(correct_count, image_count),
        no_information_rate=no_information_rate,
        p_value=p_value,
        kappa=_divide_or_none(accuracy - expected_agreement, 1 - expected_agreement),
        confusion=matrix.tolist(),
        classes=list(classes),
        per_class={
            name: _compute_class_metrics(
                true_positives=int(matrix[index, index]),
                predicted_count=int(predicted_counts[index]),
                true_count=int(true_counts[index]),
                image_count=image_count,
            )
            for index, name in enumerate(classes)
        },
    )


def _compute_class_metrics(
    *, true_positives: int, predicted_count: int, true_count: int, image_count: int
) -> ClassMetrics:
    true_negatives = image_count - predicted_count - true_count + true_positives
    sensitivity = _divide_or_none(true_positives, true_count)
    specificity = _divide_or_none(true_negatives, image_count - true_count)
    balanced_accuracy = None
    if sensitivity is not None and specificity is not None:
        balanced_accuracy = (sensitivity + specificity) / 2
    return ClassMetrics(
        count=true_count,
        sensitivity=sensitivity,
        specificity=specificity,
        precision=_divide_or_none(true_positives, predicted_count),
        negative_predictive_value=_divide_or_none(true_negatives, image_count - predicted_count),
        f1=_divide_or_none(2 * true_positives, predicted_count + true_count),
        prevalence=true_count / image_count,
        detection_rate=true_positives / image_count,
        detection_prevalence=predicted_count / image_count,
        balanced_accuracy=balanced_accuracy,
    )


def _divide_or_none(numerator: float, denominator: float) -> float | None:
    return numerator / denominator if denominator else None
