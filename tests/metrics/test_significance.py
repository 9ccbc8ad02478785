import numpy as np
import pytest
from scipy.stats import binomtest

from kaggle_digits.metrics.significance import adjust_p_values, run_mcnemar_test


@pytest.mark.parametrize(("win_count", "loss_count"), [(12, 3), (3, 12), (5, 5), (0, 6), (900, 1000)])
def test_mcnemar_test_equals_the_exact_binomial_test(win_count, loss_count):
    group_sizes = [win_count, loss_count, 50, 7]
    is_correct = np.repeat([True, False, True, False], group_sizes)
    is_baseline_correct = np.repeat([False, True, True, False], group_sizes)

    result = run_mcnemar_test(is_correct, is_baseline_correct)

    assert (result.win_count, result.loss_count) == (win_count, loss_count)
    assert result.accuracy_difference == pytest.approx(is_correct.mean() - is_baseline_correct.mean())
    assert result.p_value == pytest.approx(binomtest(win_count, win_count + loss_count).pvalue)
    assert run_mcnemar_test(is_correct, is_correct).p_value == 1


def test_p_values_get_holms_correction():
    assert adjust_p_values([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])
