"""Score the best trials and the base recipe again, on new seeds and validation images, to remove selection bias."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import TYPE_CHECKING, NotRequired, TypedDict

import numpy as np
import optuna
from optuna.trial import FrozenTrial

from kaggle_digits.errors import DigitsError
from kaggle_digits.progress import Progress
from kaggle_digits.store.schemas.study import TRAIN_PHASE, TRIAL_COST_KEY
from kaggle_digits.tuning.objective import Objective, compute_calibrated_losses
from kaggle_digits.tuning.trials import find_pareto_front, rank_trials

if TYPE_CHECKING:
    from kaggle_digits.training.trial_trainer import TrialTrainer

ROUND_COUNT = 3
ROUND_NUMBERS = range(1, ROUND_COUNT + 1)
TIMING_ROUND_COUNT = 15
SEED_OFFSET = 10**6  # Keeps the seeds apart from those of trials.
SIGNIFICANCE_LEVEL = 0.05  # Two-sided.


@dataclass(frozen=True)
class LossComparison:
    gain: float  # The base recipe's mean log-loss minus the candidate's.
    margin_of_error: float

    @property
    def is_significant(self) -> bool:
        return self.gain > self.margin_of_error


class RescoredTrial(TypedDict):
    """The keys that `search` returns for a rescored recipe."""

    trial: int | None  # None for the base recipe.
    log_loss: float
    errors: int
    count: int  # The number of predictions in all rounds.
    train_seconds: float  # The mean of one round.
    cost: float  # The training time of one image, relative to the base recipe's.
    gain: float  # The base recipe's log-loss minus this one's.
    noise: float  # The margin of error of `gain`.
    better: bool  # Whether `gain` exceeds `noise`.
    run: NotRequired[str]  # The promoted run.


@dataclass(frozen=True)
class _Scores:
    losses_by_round: list[np.ndarray]  # One loss for each validation image of the round.
    error_count: int
    train_seconds: float
    relative_cost: float


def select_candidates(objective: Objective, trials: list[FrozenTrial], max_count: int) -> list[FrozenTrial]:
    """Return the best trials whose recipes differ from the base recipe and from each other.

    Args:
        objective: The study's objective. In a Pareto study, the front comes first.
        trials: All trials of the study.
        max_count: How many to return at most.
    """
    ordered_trials = rank_trials(trials)
    if objective.definition.objective == "pareto":
        ordered_trials = find_pareto_front(trials) + ordered_trials
    seen_recipes = {objective.create_full_recipe({})}
    candidates: list[FrozenTrial] = []
    for trial in ordered_trials:
        if len(candidates) == max_count:
            break
        recipe = objective.create_full_recipe(trial.params)
        if recipe not in seen_recipes:
            seen_recipes.add(recipe)
            candidates.append(trial)
    return candidates


def rescore_candidates(
    study: optuna.Study, objective: Objective, candidates: list[FrozenTrial], progress: Progress
) -> list[RescoredTrial]:
    """Train the base recipe and each candidate `ROUND_COUNT` more times.

    Args:
        study: Stores each candidate's relative cost.
        objective: The study's objective.
        candidates: One or more complete trials.
        progress: Receives the progress, and a message about each candidate that fails.

    Returns:
        The base recipe's row, and then those of the candidates that did not fail, in order of increasing log-loss.
    """
    from kaggle_digits.training.trial_trainer import TrialTrainer

    trainer = TrialTrainer(objective.definition.base, objective.dataset)
    scorer = _RecipeScorer(study, objective, trainer, progress, recipe_count=1 + len(candidates))
    base_scores = scorer.score_recipe(None, 0)
    image_indices = np.concatenate([objective.get_split_indices(round_number)[1] for round_number in ROUND_NUMBERS])

    def create_row(trial_number: int | None, scores: _Scores) -> RescoredTrial:
        losses = np.concatenate(scores.losses_by_round)
        comparison = compare_losses(base_scores.losses_by_round, scores.losses_by_round, image_indices, len(candidates))
        return RescoredTrial(
            trial=trial_number,
            log_loss=float(losses.mean()),
            errors=scores.error_count,
            count=len(losses),
            train_seconds=scores.train_seconds,
            cost=scores.relative_cost,
            gain=comparison.gain,
            noise=comparison.margin_of_error,
            better=comparison.is_significant,
        )

    candidate_rows = []
    for recipe_index, trial in enumerate(candidates, start=1):
        try:
            candidate_rows.append(create_row(trial.number, scorer.score_recipe(trial, recipe_index)))
        except DigitsError as error:
            progress.say(f"Trial {trial.number} failed with a new seed, and is excluded. {error}")
    progress.finish()
    return [create_row(None, base_scores), *sorted(candidate_rows, key=lambda row: row["log_loss"])]


@dataclass(frozen=True)
class _RecipeScorer:
    study: optuna.Study
    objective: Objective
    trainer: "TrialTrainer"
    progress: Progress
    recipe_count: int

    def score_recipe(self, trial: FrozenTrial | None, recipe_index: int) -> _Scores:
        """Train the recipe of `trial`, or the base recipe for None, once in each round."""
        self.trainer.seconds_by_phase.clear()
        params = trial.params if trial else {}
        relative_cost = self._load_or_measure_cost(trial) if trial else 1
        losses_by_round = []
        error_count = 0
        for round_number in ROUND_NUMBERS:
            fraction = (recipe_index + (round_number - 1) / ROUND_COUNT) / self.recipe_count
            self.progress.advance(fraction, "rescoring the best trials")
            seed = self.objective.definition.seed + SEED_OFFSET + round_number
            recipe = self.objective.create_trial_recipe(params, seed, relative_cost)
            train_indices, validation_indices = self.objective.get_split_indices(round_number)
            probabilities = self.trainer.train_network(recipe, train_indices, validation_indices)
            losses_by_round.append(compute_calibrated_losses(probabilities, self.objective.labels[validation_indices]))
            error_count += self.objective.count_errors(probabilities, validation_indices)
        train_seconds = self.trainer.seconds_by_phase[TRAIN_PHASE] / ROUND_COUNT
        return _Scores(losses_by_round, error_count, train_seconds, relative_cost)

    def _load_or_measure_cost(self, trial: FrozenTrial) -> float:
        """Time the trial again, since noise may have favored it. Storing the result makes promotion repeatable."""
        key = TRIAL_COST_KEY.format(number=trial.number)
        relative_cost: float | None = self.study.user_attrs.get(key)
        if not relative_cost:
            relative_cost = self.objective.measure_relative_cost(trial.params, self.trainer, TIMING_ROUND_COUNT)
            self.study.set_user_attr(key, relative_cost)
        return relative_cost


def compare_losses(
    base_losses: list[np.ndarray], candidate_losses: list[np.ndarray], image_indices: np.ndarray, candidate_count: int
) -> LossComparison:
    """Compare two recipes' losses on the same images.

    The margin of error comes from the larger of two standard errors: over images, and over rounds.

    Args:
        base_losses: For each round, the base recipe's loss on each validation image.
        candidate_losses: The candidate's losses, in the same shape.
        image_indices: The dataset index of each loss, concatenated over the rounds. If the rounds overlap, an image
            counts once, with its mean gain.
        candidate_count: The number of comparisons, for the Bonferroni correction.
    """
    gains = [base - candidate for base, candidate in zip(base_losses, candidate_losses, strict=True)]
    _, image_groups = np.unique(image_indices, return_inverse=True)
    gain_by_image = np.bincount(image_groups, np.concatenate(gains)) / np.bincount(image_groups)
    gain_by_round = np.array([round_gains.mean() for round_gains in gains])
    standard_error = max(_compute_standard_error(gain_by_image), _compute_standard_error(gain_by_round))
    critical_value = NormalDist().inv_cdf(1 - SIGNIFICANCE_LEVEL / 2 / candidate_count)
    return LossComparison(gain=float(gain_by_image.mean()), margin_of_error=standard_error * critical_value)


def _compute_standard_error(values: np.ndarray) -> float:
    return float(values.std(ddof=1) / np.sqrt(len(values)))
