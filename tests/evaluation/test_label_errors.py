import numpy as np
import pytest

from kaggle_digits.evaluation.label_errors import find_label_errors
from tests.support.probabilities import sample_probabilities


@pytest.mark.parametrize(("class_count", "noise_rate"), [(2, 0.01), (10, 0), (10, 0.01), (10, 0.1), (100, 0.03)])
def test_flipped_labels_are_found_at_any_noise_rate(class_count, noise_rate):
    rng = np.random.default_rng(0)
    true_labels = rng.integers(class_count, size=3000)
    probabilities = sample_probabilities(rng, true_labels, margin=5, class_count=class_count)
    flipped_indices = np.arange(int(3000 * noise_rate))
    labels = true_labels.copy()
    offsets = rng.integers(1, class_count, len(flipped_indices))
    labels[flipped_indices] = (true_labels[flipped_indices] + offsets) % class_count

    suspect_indices, _ = find_label_errors(probabilities, labels)

    assert np.isin(flipped_indices, suspect_indices).sum() >= 0.9 * len(flipped_indices)
    assert len(suspect_indices) <= max(2 * len(flipped_indices), 3)


@pytest.mark.parametrize("margin", [0, 1, 2])
def test_weak_network_flags_few_correct_labels(margin):
    rng = np.random.default_rng(0)
    true_labels = rng.integers(3, size=300)
    probabilities = sample_probabilities(rng, true_labels, margin, class_count=3)
    suspect_indices, _ = find_label_errors(probabilities, true_labels)
    assert len(suspect_indices) <= 6
