import numpy as np
import pytest

from kaggle_digits.tuning.rescoring import compare_losses

ROUND_COUNT = 3
IMAGES_PER_ROUND = 500
LOSS_COUNT = ROUND_COUNT * IMAGES_PER_ROUND


def test_a_real_gain_is_significant_and_noise_is_not():
    rng = np.random.default_rng(0)

    def count_significant_results(true_gain):
        significant_count = 0
        for _ in range(200):
            base_losses = [rng.exponential(size=IMAGES_PER_ROUND) for _ in range(ROUND_COUNT)]
            candidate_losses = [rng.exponential(size=IMAGES_PER_ROUND) - true_gain for _ in range(ROUND_COUNT)]
            comparison = compare_losses(base_losses, candidate_losses, np.arange(LOSS_COUNT), candidate_count=3)
            significant_count += comparison.is_significant
        return significant_count

    assert count_significant_results(0) <= 3
    assert count_significant_results(0.3) >= 190


def test_an_image_that_is_scored_in_every_round_counts_once():
    base_losses = [np.random.default_rng(0).normal(size=IMAGES_PER_ROUND)] * ROUND_COUNT
    candidate_losses = [np.zeros(IMAGES_PER_ROUND)] * ROUND_COUNT
    disjoint = compare_losses(base_losses, candidate_losses, np.arange(LOSS_COUNT), 1)
    overlapping = compare_losses(base_losses, candidate_losses, np.arange(LOSS_COUNT) % IMAGES_PER_ROUND, 1)
    assert overlapping.margin_of_error == pytest.approx(disjoint.margin_of_error * ROUND_COUNT**0.5, rel=0.01)
