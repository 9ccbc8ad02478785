import numpy as np
import pytest

from kaggle_digits.metrics.confusion import compute_accuracy_interval, summarize_confusion_matrix

# The expected statistics of this matrix are those of R's caret package.
CARET_MATRIX = np.array([[86, 0, 7], [0, 91, 6], [10, 3, 86]])
CARET_CLASS_METRICS = {
    "sensitivity": [0.8958, 0.9681, 0.8687],
    "specificity": [0.9637, 0.9692, 0.9316],
    "precision": [0.9247, 0.9381, 0.8687],
    "negative_predictive_value": [0.9490, 0.9844, 0.9316],
    "balanced_accuracy": [0.9298, 0.9687, 0.9001],
    "f1": [172 / 189, 182 / 191, 172 / 198],
    "prevalence": [96 / 289, 94 / 289, 99 / 289],
    "detection_rate": [86 / 289, 91 / 289, 86 / 289],
    "detection_prevalence": [93 / 289, 97 / 289, 99 / 289],
}


def test_overall_statistics_match_caret():
    summary = summarize_confusion_matrix(CARET_MATRIX, "abc")
    assert summary["accuracy_interval"] == pytest.approx([0.8710, 0.9404], abs=5e-5)
    assert summary["accuracy"] == pytest.approx(0.91, abs=1e-4)
    assert summary["no_information_rate"] == pytest.approx(0.3426, abs=1e-4)
    assert summary["kappa"] == pytest.approx(0.865, abs=1e-4)


@pytest.mark.parametrize(("key", "expected"), CARET_CLASS_METRICS.items())
def test_class_metrics_match_caret(key, expected):
    metrics_by_class = summarize_confusion_matrix(CARET_MATRIX, "abc")["per_class"]
    assert [metrics[key] for metrics in metrics_by_class.values()] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(("correct_count", "expected"), [(98, [0.7357, 0.8814]), (107, [0.8219, 0.9410])])
def test_accuracy_interval_is_clopper_pearson(correct_count, expected):
    assert compute_accuracy_interval(correct_count, 120) == pytest.approx(expected, abs=1e-4)


def test_p_value_is_the_binomial_tail_at_the_no_information_rate():
    assert summarize_confusion_matrix(np.array([[2, 1], [0, 1]]), "ab")["p_value"] == pytest.approx(5 / 16)
