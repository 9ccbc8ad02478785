"""Choose a trial's parameters: the base recipe's first, then those of interrupted trials, and otherwise by TPE."""

import numpy as np
import optuna
from optuna.distributions import CategoricalDistribution, IntDistribution
from optuna.trial import FrozenTrial, TrialState

from kaggle_digits.progress import ParamValue
from kaggle_digits.store.schemas.study import TrialAttributes
from kaggle_digits.tuning.search_space import Distribution, SearchSpace
from kaggle_digits.tuning.trials import count_trials, read_attributes

RANDOM_TRIAL_COUNT = 8
MAX_ATTEMPTS = 3  # Of the same values, if their trials are interrupted. The base recipe has no limit.


def enqueue_due_trial(study: optuna.Study, trials: list[FrozenTrial], space: SearchSpace) -> None:
    """Enqueue the base recipe if it has no trial, or else a retry of an interrupted trial, unless a trial is waiting.

    Args:
        study: The study, whose database lock the caller holds.
        trials: All its trials.
        space: Its search space.
    """
    if count_trials(trials, TrialState.WAITING):
        return
    if not any(read_attributes(trial).base for trial in trials):
        study.enqueue_trial(space.get_base_params(), TrialAttributes(base=True).to_user_attrs())
        return
    interrupted_trial = _find_trial_to_retry(trials)
    if interrupted_trial:
        previous = read_attributes(interrupted_trial)
        attributes = TrialAttributes(base=previous.base, redoes=interrupted_trial.number, attempt=previous.attempt + 1)
        params = space.get_base_params() if previous.base else interrupted_trial.params
        study.enqueue_trial(params, attributes.to_user_attrs())


def create_sampler(study_seed: int, trial_count: int, salt: int, *, after_failure: bool) -> optuna.samplers.TPESampler:
    """Return a sampler that is seeded for one trial, so that resumed and parallel workers propose different values.

    Args:
        study_seed: The study file's `seed`.
        trial_count: The number of existing trials.
        salt: Distinguishes copies of the study in different databases.
        after_failure: Whether the worker's previous trial failed. TPE ignores failed trials and would propose similar
            values again, so the sampler is then random.
    """
    seed = int(np.random.default_rng([study_seed, trial_count, salt]).integers(2**31))
    return optuna.samplers.TPESampler(
        n_startup_trials=trial_count + 1 if after_failure else RANDOM_TRIAL_COUNT,
        seed=seed,
        multivariate=True,
        group=True,
        constant_liar=True,
    )


def suggest_params(trial: optuna.Trial, space: SearchSpace) -> dict[str, ParamValue]:
    """Return the values of `trial` in `space`. The base recipe's trial omits the keys whose range excludes it."""
    keys = space.get_base_params().keys() if read_attributes(trial).base else space.distributions.keys()
    return {key: _suggest_value(trial, key, space.distributions[key]) for key in keys}


def _suggest_value(trial: optuna.Trial, key: str, distribution: Distribution) -> ParamValue:
    if isinstance(distribution, CategoricalDistribution):
        choice = trial.suggest_categorical(key, distribution.choices)
        assert choice is not None
        return choice
    if isinstance(distribution, IntDistribution):
        return trial.suggest_int(key, distribution.low, distribution.high, step=distribution.step, log=distribution.log)
    return trial.suggest_float(key, distribution.low, distribution.high, step=distribution.step, log=distribution.log)


def _find_trial_to_retry(trials: list[FrozenTrial]) -> FrozenTrial | None:
    retried_numbers = {read_attributes(trial).redoes for trial in trials}
    for trial in trials:
        if trial.state != TrialState.FAIL or trial.number in retried_numbers:
            continue
        attributes = read_attributes(trial)
        was_interrupted = attributes.problem is None
        can_retry = attributes.base or (bool(trial.params) and attributes.attempt < MAX_ATTEMPTS)
        if was_interrupted and can_retry:
            return trial
    return None
