import numpy as np

from kaggle_digits.training.samplers import balance_classes, sample_epoch


def test_focus_samples_difficult_examples_more_often():
    rng = np.random.default_rng(0)
    difficulty = np.concatenate([np.full(10, 0.3), np.zeros(90)])
    assert sorted(sample_epoch(difficulty, 0, rng)) == list(range(100))
    assert (sample_epoch(difficulty, 0.5, rng) < 10).sum() in (54, 55, 56)


def test_balancing_repeats_only_training_indices_of_rare_classes():
    labels = np.array([0] * 8 + [1] * 3)
    train_indices = np.arange(1, 10)
    balanced_indices = balance_classes(train_indices, labels)
    assert np.bincount(labels[balanced_indices]).tolist() == [7, 7]
    assert set(balanced_indices) == set(train_indices)
