import numpy as np
import pytest

from kaggle_digits.ensembling.selection import cross_fit_ensemble, select_weights
from tests.support.probabilities import sample_probabilities


def compute_accuracy(probabilities, labels):
    return (probabilities.argmax(axis=1) == labels).mean()


def test_weak_members_do_not_lower_the_accuracy_of_a_strong_one():
    rng = np.random.default_rng(0)
    labels = rng.integers(10, size=4000)
    strong_member = sample_probabilities(rng, labels, margin=4)
    weak_member = sample_probabilities(rng, labels, margin=1)
    members = [strong_member] + [weak_member] * 5

    ensemble_probabilities = cross_fit_ensemble(members, labels, np.arange(4000) % 5)

    strong_accuracy = compute_accuracy(strong_member, labels)
    assert compute_accuracy(np.mean(members, axis=0), labels) < strong_accuracy - 0.02
    assert compute_accuracy(ensemble_probabilities, labels) >= strong_accuracy


def test_equally_strong_independent_members_get_equal_weights():
    rng = np.random.default_rng(0)
    labels = rng.integers(10, size=2000)
    members = [sample_probabilities(rng, labels, margin=3) for _ in range(3)]

    weights, temperatures = select_weights(members, labels)

    assert weights == pytest.approx([1 / 3] * 3, abs=0.1)
    assert temperatures == pytest.approx([1 / 3] * 3, rel=0.15)  # With unit noise, the optimum is 1 / margin.


def test_labels_of_a_fold_do_not_affect_its_probabilities():
    rng = np.random.default_rng(0)
    labels = rng.integers(10, size=500)
    folds = np.arange(500) % 5
    members = [sample_probabilities(rng, labels, margin) for margin in (2, 2, 1)]
    changed_labels = np.where(folds == 0, members[2].argmax(axis=1), labels)

    original_probabilities = cross_fit_ensemble(members, labels, folds)
    changed_probabilities = cross_fit_ensemble(members, changed_labels, folds)

    assert np.array_equal(original_probabilities[folds == 0], changed_probabilities[folds == 0])
    assert not np.array_equal(original_probabilities, changed_probabilities)
