"""Choose the examples of each epoch: class balancing, and sampling by difficulty."""

import numpy as np

MAX_DIFFICULTY = 0.3  # Keeps mislabeled examples from being sampled far more often than difficult ones.
MIN_SAMPLING_WEIGHT = 1e-6


def balance_classes(indices: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Repeat the indices of rare classes until every class has as many as the largest.

    Args:
        indices: The training images, as indices into `labels`.
        labels: The class index of each image of the dataset.
    """
    class_indices, counts = np.unique(labels[indices], return_counts=True)
    return np.concatenate(
        [np.resize(indices[labels[indices] == class_index], counts.max()) for class_index in class_indices]
    )


def sample_epoch(difficulty: np.ndarray, focus: float, rng: np.random.Generator) -> np.ndarray:
    """Return `len(difficulty)` shuffled indices into `difficulty`, by systematic sampling.

    Args:
        difficulty: Each example's difficulty, or NaN where it has none yet.
        focus: The fraction of the samples that is distributed by difficulty. With 0, or while no example has a
            difficulty, each index occurs exactly once.
        rng: The source of randomness.
    """
    example_count = len(difficulty)
    scored_mask = ~np.isnan(difficulty)
    if not focus or not scored_mask.any():
        return rng.permutation(example_count)
    weights = np.where(scored_mask, difficulty, difficulty[scored_mask].mean()).astype(np.float64) + MIN_SAMPLING_WEIGHT
    cumulative_counts = np.cumsum(1 - focus + focus * weights / weights.mean())
    indices = np.searchsorted(cumulative_counts, np.arange(example_count) + rng.random())
    return rng.permutation(np.minimum(indices, example_count - 1))


def update_difficulty(
    difficulty: np.ndarray, indices: np.ndarray, label_probabilities: np.ndarray, target_probability: float
) -> None:
    """Move the difficulty of some examples halfway to the relative shortfall of their predictions.

    Args:
        difficulty: Each example's difficulty, which is modified in place.
        indices: The examples that were trained on, as indices into `difficulty`.
        label_probabilities: The predicted probability of each one's true label.
        target_probability: The true label's target after label smoothing.
    """
    observed = np.clip(1 - label_probabilities / target_probability, 0, MAX_DIFFICULTY)
    previous = difficulty[indices]
    difficulty[indices] = np.where(np.isnan(previous), observed, (previous + observed) / 2)
