"""What a trial trains and how it is scored: its recipe within the budget, its data split, and its log-loss."""

from typing import TYPE_CHECKING

import numpy as np

from kaggle_digits.config import model_summary
from kaggle_digits.config.recipe import BUCKET_COUNT, Recipe
from kaggle_digits.data.dataset import ImageDataset
from kaggle_digits.data.splits import has_single_holdout
from kaggle_digits.errors import DigitsError
from kaggle_digits.metrics.calibration import apply_temperature, fit_temperature
from kaggle_digits.metrics.classification import compute_log_losses
from kaggle_digits.store.schemas.study import StudyDefinition
from kaggle_digits.tuning.search_space import Params, SearchSpace

if TYPE_CHECKING:
    from kaggle_digits.training.trial_trainer import TrialTrainer

SINGLE_NETWORK_SETTINGS = {"seeds": 1, "snapshots": 1, "folds": 1, "patience": 0, "tta": False}
DEFAULT_TRIAL_STEPS = 400
MAX_MULTIPLY_ADD_RATIO = 200  # Relative to the base recipe.
MIN_SPLIT_SIZE = 10
TIMING_ROUND_COUNT = 3


def compute_calibrated_losses(probabilities: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return each image's log-loss after calibration, which undoes label smoothing and a short schedule.

    Args:
        probabilities: Shape (image_count, class_count).
        labels: The true class index of each image.
    """
    temperature = fit_temperature(probabilities, labels)
    return compute_log_losses(apply_temperature(probabilities, temperature), labels)


class Objective:
    """Creates the recipes and the data splits of a study.

    No trial uses the validation images of a promoted run, so the search does not bias that run's accuracy.

    Args:
        definition: The study's definition.
        dataset: The labeled training images.

    Raises:
        DigitsError: If the training or the validation split would have fewer than `MIN_SPLIT_SIZE` images.
    """

    def __init__(self, definition: StudyDefinition, dataset: ImageDataset) -> None:
        assert dataset.labels is not None
        self.definition = definition
        self.dataset = dataset
        self.labels = dataset.labels

        base_recipe = definition.base
        self._promoted_holdout = base_recipe.holdout if has_single_holdout(base_recipe) else 1 / BUCKET_COUNT
        # A promoted run validates on the first buckets, or else on the predefined validation set.
        first_search_bucket = round(self._promoted_holdout * BUCKET_COUNT) if dataset.validation_mask is None else 0
        self._search_buckets = np.arange(first_search_bucket, BUCKET_COUNT)[::-1]
        self._search_mask = np.isin(dataset.buckets, self._search_buckets)
        if dataset.validation_mask is not None:
            self._search_mask &= ~dataset.validation_mask
        train_indices, validation_indices = self.get_split_indices()
        if min(len(train_indices), len(validation_indices)) < MIN_SPLIT_SIZE:
            raise DigitsError(
                f"The study would train on {len(train_indices)} images and validate on {len(validation_indices)}, "
                f"and needs {MIN_SPLIT_SIZE} of each. Use more images, or change validation or the base recipe's "
                "holdout."
            )

        step_count = definition.cost.steps or DEFAULT_TRIAL_STEPS
        self._trial_epochs = definition.cost.epochs or step_count * base_recipe.batch_size / len(train_indices)
        self.space = SearchSpace(definition.space, base_recipe.changed({"epochs": self._trial_epochs}))

    def get_split_indices(self, round_number: int = 0) -> tuple[np.ndarray, np.ndarray]:
        """Return the training indices and the validation indices.

        Args:
            round_number: 0 for the search. Rescoring rounds count from 1, and validate on other buckets than it.
        """
        bucket_count = round(self.definition.validation * BUCKET_COUNT)
        if round_number == 0:
            validation_buckets = self._search_buckets[:bucket_count]
        else:
            other_buckets = self._search_buckets[bucket_count:]
            validation_buckets = np.roll(other_buckets, -(round_number - 1) * bucket_count)[:bucket_count]
        validation_mask = np.isin(self.dataset.buckets, validation_buckets)
        return np.flatnonzero(self._search_mask & ~validation_mask), np.flatnonzero(self._search_mask & validation_mask)

    def create_recipe(self, params: Params) -> Recipe:
        """Return the base recipe at trial length, with `params` applied.

        Raises:
            DigitsError: If the network cannot be built, or exceeds `MAX_MULTIPLY_ADD_RATIO`.
        """
        recipe = self.space.create_recipe(params, self.dataset.shape)
        multiply_adds = self._count_multiply_adds(recipe)
        base_multiply_adds = self._count_multiply_adds(self.definition.base)
        if multiply_adds > MAX_MULTIPLY_ADD_RATIO * base_multiply_adds:
            raise DigitsError(
                f"The network costs {multiply_adds // base_multiply_adds:,} times the base recipe, and the limit is "
                f"{MAX_MULTIPLY_ADD_RATIO}."
            )
        return recipe

    def measure_relative_cost(
        self, params: Params, trainer: "TrialTrainer", timing_round_count: int = TIMING_ROUND_COUNT
    ) -> float:
        """Return the divisor of the epochs at which training takes as long as the base recipe's.

        It is 1 in a study that does not equalize training time.

        Args:
            params: The trial's parameter values.
            trainer: Times both recipes.
            timing_round_count: How many times each recipe is timed.
        """
        if not self.definition.cost.equal or self.definition.objective == "pareto":
            return 1
        return trainer.measure_relative_cost(self.create_recipe(params), self.definition.base, timing_round_count)

    def create_trial_recipe(self, params: Params, seed: int, relative_cost: float = 1) -> Recipe:
        """Return the recipe that a trial trains: one network, within the study's budget.

        Args:
            params: The trial's parameter values.
            seed: The recipe's seed.
            relative_cost: The result of `measure_relative_cost`.
        """
        recipe = self.create_recipe(params)
        return recipe.changed(SINGLE_NETWORK_SETTINGS | {"seed": seed, "epochs": recipe.epochs / relative_cost})

    def create_full_recipe(self, params: Params, relative_cost: float = 1) -> Recipe:
        """Return the recipe of a promoted run: the base recipe's full length, scaled as the trial's length was.

        Args:
            params: The trial's parameter values.
            relative_cost: The result of `measure_relative_cost`.
        """
        recipe = self.create_recipe(params)
        base_recipe = self.definition.base
        length_ratio = recipe.epochs / relative_cost / self._trial_epochs
        settings = {
            "epochs": float(f"{base_recipe.epochs * length_ratio:.3g}"),
            "min_steps": round(base_recipe.min_steps * length_ratio * base_recipe.batch_size / recipe.batch_size),
            "folds": 1,
            "holdout": self._promoted_holdout,
        }
        height, width, _ = self.dataset.shape
        if self.dataset.source_sizes is not None and height == width:
            settings["size"] = height  # Otherwise, another network could change the size of preprocessed images.
        return recipe.changed(settings)

    def count_errors(self, probabilities: np.ndarray, indices: np.ndarray) -> int:
        """Return how many of the images at `indices` are misclassified by their `probabilities`."""
        return int((probabilities.argmax(axis=1) != self.labels[indices]).sum())

    def _count_multiply_adds(self, recipe: Recipe) -> int:
        layers = model_summary.summarize_model(recipe, self.dataset.shape, len(self.dataset.classes))
        return model_summary.count_training_multiply_adds(layers)
