"""A worker process, which trains trials until the study is full, the deadline passes or it needs a restart.

It reads its `WorkerConfig` as one line of standard input, which keeps the password out of the process list, and exits
when standard input closes.
"""

import gc
import json
import os
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
import optuna
from optuna.trial import FrozenTrial, TrialState

from kaggle_digits.backend import fast_import
from kaggle_digits.data.dataset import sample_validation_indices
from kaggle_digits.errors import DigitsError
from kaggle_digits.store.schemas.study import TRAIN_PHASE, TrialAttributes
from kaggle_digits.store.workspace import Workspace
from kaggle_digits.training.job import TrainingJob
from kaggle_digits.training.options import TrainingOptions
from kaggle_digits.tuning import sampling
from kaggle_digits.tuning.objective import Objective, compute_calibrated_losses
from kaggle_digits.tuning.search_space import Params
from kaggle_digits.tuning.storage import Database, read_study_record, suppress_optuna_messages
from kaggle_digits.tuning.trials import FINISHED_STATES, count_trials, read_attributes, write_attributes

EXIT_CODE_DONE = 0
EXIT_CODE_ERROR = 1  # The last line of the output is the error message.
EXIT_CODE_RESTART = 75  # Requests a new process.
PRUNING_FRACTIONS = (0.3, 0.6)  # Of a trial's own schedule, so that trials are compared at equal learning rate decay.
PRUNER_STARTUP_TRIAL_COUNT = 4
MAX_CONSECUTIVE_FAILURES = 25
MAX_PROBLEM_LENGTH = 500
IDLE_SECONDS = 0.5
DURATION_SAMPLE_SIZE = 10  # How many recent trials estimate the duration of the next.


@dataclass(frozen=True)
class WorkerConfig:
    workspace_root: str
    data_path: str | None
    storage_url: str
    study_name: str
    target_trial_count: float  # The study's total of finished trials. May be infinite.
    deadline: float  # A value of `time.time`. May be infinite.
    max_compilations: int
    sampler_salt: int
    cpu_cores: Sequence[int] = ()  # The process's CPU affinity. Empty means all cores.
    worker_id: str = ""

    def needs_more_trials(self, trials: list[FrozenTrial]) -> bool:
        """Return whether `trials` are fewer than the target, and one more is likely to end before the deadline."""
        if count_trials(trials, *FINISHED_STATES) >= self.target_trial_count:
            return False
        recent_trials = [trial for trial in trials if trial.state == TrialState.COMPLETE][-DURATION_SAMPLE_SIZE:]
        durations = [trial.duration.total_seconds() for trial in recent_trials if trial.duration]
        expected_seconds = median(durations) if durations else 0
        return time.time() + expected_seconds < self.deadline


class DeadlineExceededError(Exception):
    """Ends a trial that is still training at the deadline."""


class Worker:
    """Trains the trials of an existing study, one at a time.

    Args:
        config: Which study to work on, and until when.
        database: The database at `config.storage_url`.
    """

    def __init__(self, config: WorkerConfig, database: Database) -> None:
        self._config = config
        self._database = database
        record = read_study_record(optuna.load_study(study_name=config.study_name, storage=database.open_storage()))
        self._definition = record.definition
        self._study = optuna.load_study(
            study_name=config.study_name,
            storage=database.open_storage(self._definition.heartbeat),
            pruner=optuna.pruners.MedianPruner(n_startup_trials=PRUNER_STARTUP_TRIAL_COUNT),
        )
        data_path = Path(config.data_path) if config.data_path else None
        options = TrainingOptions(recipe=self._definition.base, data=data_path)
        dataset = TrainingJob.from_options(Workspace(config.workspace_root), options).dataset
        if dataset.digest != record.data:
            raise DigitsError("The data changed while the study ran. Restore it, or start another study with --name.")
        self._objective = Objective(self._definition, dataset)

        from kaggle_digits.training.trial_trainer import TrialTrainer

        self._trainer = TrialTrainer(self._definition.base, dataset)
        gc.freeze()  # The trainer collects garbage after each compiled step, and need not scan TensorFlow's objects.

    def run(self) -> int:
        """Train trials, and return the process's exit code."""
        while self._trainer.compilation_count < self._config.max_compilations:
            with ExitStack() as lock:
                lock.enter_context(self._database.acquire_lock())
                optuna.storages.fail_stale_trials(self._study)
                trials = self._study.get_trials(deepcopy=False)
                if not self._config.needs_more_trials(trials):
                    return EXIT_CODE_DONE
                if count_trials(trials, *FINISHED_STATES, TrialState.RUNNING) >= self._config.target_trial_count:
                    lock.close()
                    time.sleep(IDLE_SECONDS)  # One of the running trials may still fail or become stale.
                    continue
                self._prepare_next_trial(trials)
                # When this machine sleeps, other workers fail its trial as stale. That trial is then retried.
                with suppress(optuna.exceptions.UpdateFinishedTrialError):
                    self._study.optimize(
                        partial(self._run_trial, release_lock=lock.close),
                        n_trials=1,
                        catch=(DigitsError, DeadlineExceededError),
                    )
        return EXIT_CODE_RESTART

    def _prepare_next_trial(self, trials: list[FrozenTrial]) -> None:
        """Enqueue a trial if one is due, and seed the sampler. Raise if this worker's trials keep failing."""
        all_attributes = map(read_attributes, trials)
        problems = [attributes.problem for attributes in all_attributes if attributes.worker == self._config.worker_id]
        if len(problems) >= MAX_CONSECUTIVE_FAILURES and all(problems[-MAX_CONSECUTIVE_FAILURES:]):
            raise DigitsError(f"{MAX_CONSECUTIVE_FAILURES} consecutive trials failed. The last one: {problems[-1]}")
        sampling.enqueue_due_trial(self._study, trials, self._objective.space)
        self._study.sampler = sampling.create_sampler(
            self._definition.seed,
            len(trials),
            self._config.sampler_salt,
            after_failure=bool(problems and problems[-1]),
        )

    def _run_trial(self, trial: optuna.Trial, release_lock: Callable[[], None]) -> list[float]:
        """Return the trial's objective values. The lock is held until its parameters are stored."""
        write_attributes(trial, TrialAttributes(worker=self._config.worker_id))
        params = sampling.suggest_params(trial, self._objective.space)
        # In a small space the same values recur, and each repetition gets another seed.
        started_trials = self._study.get_trials(deepcopy=False, states=(*FINISHED_STATES, TrialState.RUNNING))
        repetition_count = sum(other.params == params for other in started_trials if other.number != trial.number)
        release_lock()

        train_indices, validation_indices = self._objective.get_split_indices()
        self._trainer.seconds_by_phase.clear()
        try:
            seed = self._definition.seed + repetition_count
            probabilities = self._train_network(trial, params, seed, train_indices, validation_indices)
        except DigitsError as error:
            write_attributes(trial, TrialAttributes(problem=str(error)[:MAX_PROBLEM_LENGTH]))
            raise
        finally:
            seconds_by_phase = {phase: round(seconds, 3) for phase, seconds in self._trainer.seconds_by_phase.items()}
            write_attributes(trial, TrialAttributes(seconds=seconds_by_phase))

        error_count = self._objective.count_errors(probabilities, validation_indices)
        write_attributes(trial, TrialAttributes(errors=error_count))
        log_loss = self._compute_log_loss(probabilities, validation_indices)
        if self._definition.objective == "pareto":
            return [log_loss, self._trainer.seconds_by_phase[TRAIN_PHASE]]
        return [log_loss]

    def _train_network(
        self, trial: optuna.Trial, params: Params, seed: int, train_indices: np.ndarray, validation_indices: np.ndarray
    ) -> np.ndarray:
        """Return the probabilities of the validation images, unless the trial is pruned or passes the deadline."""
        is_base = read_attributes(trial).base
        # Optuna cannot prune a study with two objectives.
        can_prune = self._definition.prune and self._definition.objective != "pareto"
        pruning_fractions = PRUNING_FRACTIONS if can_prune else ()
        pruning_indices = sample_validation_indices(validation_indices)

        def check_trial(fraction: float, predict: Callable[[np.ndarray], np.ndarray]) -> None:
            if time.time() > self._config.deadline:
                raise DeadlineExceededError
            if fraction in pruning_fractions:
                log_loss = self._compute_log_loss(predict(pruning_indices), pruning_indices)
                trial.report(log_loss, step=round(100 * fraction))
                if not is_base and trial.should_prune():
                    raise optuna.TrialPruned

        relative_cost = self._objective.measure_relative_cost(params, self._trainer)
        recipe = self._objective.create_trial_recipe(params, seed, relative_cost)
        write_attributes(trial, TrialAttributes(epochs=recipe.epochs))
        return self._trainer.train_network(recipe, train_indices, validation_indices, pruning_fractions, check_trial)

    def _compute_log_loss(self, probabilities: np.ndarray, indices: np.ndarray) -> float:
        return float(compute_calibrated_losses(probabilities, self._objective.labels[indices]).mean())


def _exit_when_stdin_closes() -> None:
    os.read(0, 1)
    os._exit(EXIT_CODE_ERROR)


def main() -> int:
    """Run a worker with the config on standard input, and return its exit code."""
    fast_import.enable_fast_import()
    config = WorkerConfig(**json.loads(sys.stdin.readline()))
    threading.Thread(target=_exit_when_stdin_closes, daemon=True).start()
    if config.cpu_cores:
        os.sched_setaffinity(0, config.cpu_cores)
    database = Database(config.storage_url)
    try:
        with suppress_optuna_messages(), database.translate_errors():
            return Worker(config, database).run()
    except DigitsError as error:
        print(" ".join(str(error).split()), file=sys.stderr, flush=True)
        return EXIT_CODE_ERROR


if __name__ == "__main__":
    os._exit(main())  # Unloading TensorFlow would take a second.
