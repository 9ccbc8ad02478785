"""Read, count and rank a study's trials."""

from collections.abc import Sequence

import optuna
from optuna.trial import FrozenTrial, TrialState

from kaggle_digits.config.recipe import validate_config
from kaggle_digits.progress import TrialSummary
from kaggle_digits.store.schemas.study import TrialAttributes

FINISHED_STATES = (TrialState.COMPLETE, TrialState.PRUNED)  # The states that count toward a study's total.


def read_attributes(trial: FrozenTrial | optuna.Trial) -> TrialAttributes:
    """Return the user attributes of `trial`."""
    return validate_config(TrialAttributes, trial.user_attrs, f"Trial {trial.number}")


def write_attributes(trial: optuna.Trial, attributes: TrialAttributes) -> None:
    """Store the fields that were set in `attributes` on the running `trial`, and keep its other attributes."""
    for key, value in attributes.to_user_attrs().items():
        trial.set_user_attr(key, value)


def count_trials(trials: Sequence[FrozenTrial], *states: TrialState) -> int:
    """Return how many of `trials` are in one of `states`."""
    return sum(trial.state in states for trial in trials)


def get_log_loss(complete_trial: FrozenTrial) -> float:
    """Return the first objective value of `complete_trial`."""
    return float(complete_trial.values[0])


def get_train_seconds(complete_trial: FrozenTrial) -> float:
    """Return how long `complete_trial` trained, without compilation and validation."""
    train_seconds = read_attributes(complete_trial).train_seconds
    assert train_seconds is not None
    return train_seconds


def summarize_trial(trial: FrozenTrial) -> TrialSummary:
    """Return `trial` as `search` reports it."""
    attributes = read_attributes(trial)
    problem = None
    if trial.state == TrialState.FAIL:
        problem = attributes.problem or "It was interrupted."
    return TrialSummary(
        number=trial.number,
        state=trial.state.name,
        params=trial.params,
        value=trial.values[0] if trial.values else None,
        errors=attributes.errors,
        train_seconds=attributes.train_seconds,
        base=attributes.base,
        problem=problem,
    )


def rank_trials(trials: Sequence[FrozenTrial]) -> list[FrozenTrial]:
    """Return the complete `trials` in order of increasing log-loss."""
    return sorted((trial for trial in trials if trial.state == TrialState.COMPLETE), key=get_log_loss)


def find_pareto_front(trials: Sequence[FrozenTrial]) -> list[FrozenTrial]:
    """Return the `trials` that no other beats in both log-loss and training time, in order of increasing log-loss."""
    front: list[FrozenTrial] = []
    for trial in rank_trials(trials):
        if not front or get_train_seconds(trial) < get_train_seconds(front[-1]):
            front.append(trial)
    return front
