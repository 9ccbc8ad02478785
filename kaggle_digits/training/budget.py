"""Fit a training into a wall-clock budget: choose its recipe, and keep it on time."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle, islice
from statistics import fmean
from typing import NamedTuple

from kaggle_digits.backend.devices import CPU_CORE_COUNT, choose_device, list_devices
from kaggle_digits.config import model_summary
from kaggle_digits.config.recipe import Recipe
from kaggle_digits.data.dataset import ImageDataset
from kaggle_digits.errors import DigitsError
from kaggle_digits.training.costs import DeviceCosts, measure_matmul_flops, measure_step_cost
from kaggle_digits.training.device_pool import compute_makespan

TARGET_BUDGET_FRACTION = 0.96  # The rest absorbs a late slowdown.
EXIT_SECONDS = 1.0

# Choosing the preset.
BENCHMARK_MATRIX_SIZE = {"cpu": 1024, "gpu": 8192}
MIN_TRAINING_FRACTION = 0.5  # A preset is chosen only if the budget has time for this much of its training.

# Fitting the recipe.
MAX_SEEDS = 32
MIN_STEPS_PER_SNAPSHOT = 8
# Past this multiple of a preset's own steps, another network gains more than further epochs do.
MAX_STEP_RATIO_SINGLE_SEED = 2
MAX_STEP_RATIO_SEVERAL_SEEDS = 1.25
SUGGESTED_BUDGET_MARGIN = 1.25

# Adjusting the speed.
SMOOTHING_SECONDS = 4  # An observation's weight is its duration over this.
MAX_OBSERVATION_WEIGHT = 0.5
MAX_EARLY_FRACTION = 0.08  # Of the budget.
MAX_LATE_FRACTION = 0.02
MIN_SPEED = 0.5


@dataclass(frozen=True)
class TimeBudget:
    start_time: float  # On the clock of time.monotonic.
    seconds: float

    def get_remaining_seconds(self) -> float:
        """Return the time that is left for work, without the safety margin."""
        return self.start_time + TARGET_BUDGET_FRACTION * self.seconds - EXIT_SECONDS - time.monotonic()


class RemainingWork(NamedTuple):
    """What one network still has to do."""

    architecture_index: int
    step_count: float  # In scheduled steps.
    member_count: int


def choose_recipe_index(recipes_by_cost: Sequence[Recipe], dataset: ImageDataset, budget: TimeBudget) -> int:
    """Return the index of the most expensive recipe that `budget` has time for, or 0 if it has time for none.

    No recipe trains faster than a matrix multiplication, which rules some out. The train step of the most expensive
    remaining one is compiled and timed, and the steps of the others are estimated from it by their arithmetic.

    Args:
        recipes_by_cost: The candidates, cheapest first.
        dataset: The training images.
        budget: Must have time for `MIN_TRAINING_FRACTION` of the recipe's own training.
    """
    if len(recipes_by_cost) == 1:
        return 0
    device = choose_device(recipes_by_cost[0])
    device_count = len(list_devices(device))

    def count_step_flop(recipe: Recipe) -> int:
        return model_summary.count_step_flop(recipe, dataset.shape, len(dataset.classes))

    def find_affordable_index(flops: float, compile_seconds: float) -> int:
        for index, recipe in reversed(list(enumerate(recipes_by_cost))):
            step_count = recipe.count_steps(len(dataset)) * math.ceil(recipe.folds * recipe.seeds / device_count)
            train_seconds = MIN_TRAINING_FRACTION * step_count * count_step_flop(recipe) / flops
            if compile_seconds * len(recipe.get_architectures()) + train_seconds <= budget.get_remaining_seconds():
                return index
        return 0

    matmul_flops = measure_matmul_flops(device, BENCHMARK_MATRIX_SIZE[device.kind])
    if device.uses_single_threaded_ops:
        matmul_flops *= CPU_CORE_COUNT
    max_index = find_affordable_index(matmul_flops, compile_seconds=0)
    if max_index == 0:
        return 0
    cost = measure_step_cost(recipes_by_cost[max_index], dataset)
    train_flops = count_step_flop(recipes_by_cost[max_index]) / cost.step_seconds
    return min(max_index, find_affordable_index(train_flops, cost.compile_seconds))


@dataclass
class BudgetController:
    """Tracks what steps and predictions cost on this machine, and so how much training fits the remaining time."""

    budget: TimeBudget
    step_seconds: list[float]  # One for each architecture.
    member_seconds: float  # To predict with one member and save it.
    device_count: int = 1

    @classmethod
    def from_device_costs(cls, budget: TimeBudget, costs: Sequence[DeviceCosts]) -> "BudgetController":
        """Return a controller for a run on as many devices as `costs` has entries, with their mean costs."""
        step_seconds = [fmean(seconds) for seconds in zip(*(cost.step_seconds for cost in costs), strict=True)]
        return cls(budget, step_seconds, fmean(cost.member_seconds for cost in costs), len(costs))

    def fit_recipe(self, recipe: Recipe, image_count: int, *, choose_seeds: bool) -> Recipe:
        """Return `recipe` with the epochs that fill the budget.

        Args:
            recipe: The recipe as it was requested.
            image_count: The number of images that one network trains on.
            choose_seeds: Whether to set `seeds` too.

        Raises:
            DigitsError: If the budget has no time for `MIN_STEPS_PER_SNAPSHOT`.
        """
        seed_count = self._choose_seed_count(recipe, image_count) if choose_seeds else recipe.seeds
        step_count = self._count_affordable_steps(recipe, seed_count)
        missing_steps = MIN_STEPS_PER_SNAPSHOT * recipe.snapshots - step_count
        missing_seconds = missing_steps * self._sum_step_seconds(recipe, seed_count)
        if missing_seconds > 0:
            suggested_minutes = (self.budget.seconds + missing_seconds) * SUGGESTED_BUDGET_MARGIN / 60
            raise DigitsError(
                f"--minutes {self.budget.seconds / 60:g} leaves no time to train after starting up and predicting. "
                f"Use at least {suggested_minutes + 0.01:.2f}, or choose a smaller preset."
            )
        epochs = float(f"{step_count * recipe.batch_size / image_count:.4g}")
        return recipe.changed({"epochs": epochs, "seeds": seed_count})

    def record_steps(self, architecture_index: int, seconds: float, step_count: int) -> None:
        """Update the costs after `step_count` steps took `seconds`. A change in the machine's speed affects all."""
        observed_ratio = seconds / step_count / self.step_seconds[architecture_index]
        weight = min(MAX_OBSERVATION_WEIGHT, seconds / SMOOTHING_SECONDS)
        cost_factor = 1 + weight * (observed_ratio - 1)
        self.step_seconds = [step_seconds * cost_factor for step_seconds in self.step_seconds]
        self.member_seconds *= cost_factor

    def compute_speed(self, current_speed: float, remaining_work: Sequence[RemainingWork]) -> float:
        """Return how many scheduled steps each step should advance.

        Args:
            current_speed: Is returned unless it would finish clearly late or early.
            remaining_work: One entry for each network, in the order of their indices.
        """
        seconds_by_network = [work.step_count * self.step_seconds[work.architecture_index] for work in remaining_work]
        required_seconds = compute_makespan(seconds_by_network, self.device_count)
        member_count = compute_makespan([work.member_count for work in remaining_work], self.device_count)
        available_seconds = self.budget.get_remaining_seconds() - member_count * self.member_seconds
        available_seconds = max(available_seconds, self.step_seconds[0])
        overrun_fraction = (required_seconds / current_speed - available_seconds) / self.budget.seconds
        if -MAX_EARLY_FRACTION <= overrun_fraction <= MAX_LATE_FRACTION:
            return current_speed
        return float(f"{max(required_seconds / available_seconds, MIN_SPEED):.3g}")

    def _choose_seed_count(self, recipe: Recipe, image_count: int) -> int:
        """Return the fewest seeds with which no network trains far longer than `recipe` says, and no device is idle."""
        max_step_ratio = MAX_STEP_RATIO_SEVERAL_SEEDS if recipe.seeds > 1 else MAX_STEP_RATIO_SINGLE_SEED
        max_steps = recipe.count_steps(image_count) * max_step_ratio
        for seed_count in range(1, MAX_SEEDS):
            is_next_seed_free = self._sum_step_seconds(recipe, seed_count + 1) <= self._sum_step_seconds(
                recipe, seed_count
            )
            if self._count_affordable_steps(recipe, seed_count) <= max_steps and not is_next_seed_free:
                return seed_count
        return MAX_SEEDS

    def _count_affordable_steps(self, recipe: Recipe, seed_count: int) -> float:
        """Return how many steps each network can take in the remaining time."""
        members_per_device = math.ceil(seed_count * recipe.folds / self.device_count) * recipe.snapshots
        train_seconds = self.budget.get_remaining_seconds() - members_per_device * self.member_seconds
        return train_seconds / self._sum_step_seconds(recipe, seed_count)

    def _sum_step_seconds(self, recipe: Recipe, seed_count: int) -> float:
        """Return the seconds for one step of every network, on the device that has most to do."""
        seconds_by_seed = islice(cycle(self.step_seconds), seed_count)
        seconds_by_network = [seconds for seconds in seconds_by_seed for _ in range(recipe.folds)]
        return compute_makespan(seconds_by_network, self.device_count)
