"""The value of each step's learning rate, augmentation strength and weight in the batch statistics."""

from dataclasses import dataclass

import numpy as np

from kaggle_digits.config.recipe import Recipe

REDUCED_AUGMENTATION_STRENGTH = 0.4
MAX_STATISTICS_WINDOW_STEPS = 64
MAX_STATISTICS_WINDOW_FRACTION = 0.05  # Of a cycle.
MOVING_STATISTICS_WEIGHT = 0.25  # The weight of a batch before that window, for validation during the cycle.


@dataclass(frozen=True)
class Cycle:
    """The steps that lead to one snapshot. Each `positions` holds steps from its start, which may be fractional."""

    step_count: int
    peak_rate: float  # Relative to the recipe's rates.

    def compute_rates(self, positions: np.ndarray, warmup: float, decay: bool = True) -> np.ndarray:
        """Return each step's learning rate, relative to the recipe's.

        Args:
            positions: The steps.
            warmup: The fraction of the cycle over which the rate rises linearly.
            decay: Whether the rate then falls linearly to zero, or stays at its peak.
        """
        warmup_rates = (positions + 1) / max(1, warmup * self.step_count)
        decay_rates = (1 - positions / self.step_count) / (1 - warmup) if decay else 1
        return (self.peak_rate * np.minimum(np.minimum(warmup_rates, decay_rates), 1)).astype(np.float32)

    def compute_statistics_weights(self, positions: np.ndarray) -> np.ndarray:
        """Return each batch's weight in the batch normalization statistics.

        The statistics end as the plain mean over the last steps, in which the weights hardly change.
        """
        window_steps = min(MAX_STATISTICS_WINDOW_STEPS, MAX_STATISTICS_WINDOW_FRACTION * self.step_count)
        steps_into_window = positions - (self.step_count - window_steps - 1)
        moving_weights = np.maximum(MOVING_STATISTICS_WEIGHT, 1 / (1 + positions))
        return np.where(steps_into_window < 0, moving_weights, 1 / np.maximum(1, steps_into_window)).astype(np.float32)

    def compute_augmentation_strengths(self, positions: np.ndarray, reduced_fraction: float) -> np.ndarray:
        """Return each step's augmentation strength: 1, and less in the last `reduced_fraction` of the cycle."""
        return np.where(positions < (1 - reduced_fraction) * self.step_count, 1, REDUCED_AUGMENTATION_STRENGTH)


def create_cycles(recipe: Recipe, image_count: int) -> list[Cycle]:
    """Split one network's steps on `image_count` training images into a first cycle and restarts of equal length."""
    step_count = recipe.count_steps(image_count)
    restart_count = recipe.snapshots - 1
    steps_per_restart = max(1, int(step_count * recipe.restart_share / max(1, restart_count)))
    first_cycle = Cycle(step_count - steps_per_restart * restart_count, peak_rate=1)
    restarts = [Cycle(steps_per_restart, recipe.restart_rate) for _ in range(restart_count)]
    return [first_cycle, *restarts]
