"""Which architecture and which images each network of a run has."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np


class NetworkPlan(NamedTuple):
    """Networks are indexed through the folds of the first seed, then those of the second, and so on."""

    network_index: int
    architecture_index: int
    fold_index: int
    validation_mask: np.ndarray

    @property
    def train_indices(self) -> np.ndarray:
        return np.flatnonzero(~self.validation_mask)

    @property
    def validation_indices(self) -> np.ndarray:
        return np.flatnonzero(self.validation_mask)


def plan_networks(
    validation_masks: Sequence[np.ndarray], seed_count: int, architecture_count: int
) -> list[NetworkPlan]:
    """Return a plan for each seed and fold.

    Args:
        validation_masks: One for each fold.
        seed_count: The number of seeds, which cycle through the architectures.
        architecture_count: The number of architectures.
    """
    return [
        NetworkPlan(seed_index * len(validation_masks) + fold_index, seed_index % architecture_count, fold_index, mask)
        for seed_index in range(seed_count)
        for fold_index, mask in enumerate(validation_masks)
    ]
