"""Run a study on this machine: validate it, create or load it, and run its workers."""

import math
import time
from dataclasses import dataclass
from pathlib import Path

import optuna
from optuna.trial import FrozenTrial

from kaggle_digits.errors import DigitsError
from kaggle_digits.progress import Progress
from kaggle_digits.store.workspace import Workspace
from kaggle_digits.training.job import TrainingJob
from kaggle_digits.training.options import TrainingOptions, check_minutes
from kaggle_digits.tuning.objective import Objective
from kaggle_digits.tuning.storage import Database, create_or_load_study, get_database_path, suppress_optuna_messages
from kaggle_digits.tuning.study_config import StudyConfig
from kaggle_digits.tuning.trials import FINISHED_STATES, count_trials, summarize_trial
from kaggle_digits.tuning.worker import WorkerConfig
from kaggle_digits.tuning.worker_pool import WorkerPool, list_gpu_ids

MAX_WORKERS = 64
MAX_COMPILATIONS_PER_WORKER = 40  # Each compilation leaks a few MB, so a worker is then restarted.
SHUTDOWN_SECONDS = 3  # The part of --minutes that is reserved for stopping the workers and plotting.
MAX_SHUTDOWN_FRACTION = 0.25  # Of --minutes.


@dataclass(frozen=True)
class SearchLimits:
    """The limits of one search. With neither `trial_count` nor `minutes`, the study file's `trials` applies."""

    trial_count: int | None = None
    minutes: float | None = None
    worker_count: int | None = None  # By default one for each GPU, or one.
    start_time: float | None = None  # When `minutes` began, as a value of `time.monotonic`.

    def __post_init__(self) -> None:
        if self.trial_count is not None and self.trial_count < 0:
            raise DigitsError(f"--trials takes a number of 0 or more, but got {self.trial_count}.")
        check_minutes(self.minutes)
        if self.worker_count is not None and not 1 <= self.worker_count <= MAX_WORKERS:
            raise DigitsError(f"--workers takes a number from 1 to {MAX_WORKERS}, but got {self.worker_count}.")

    def get_target_trial_count(self, default: int) -> float:
        """Return the study's total of finished trials: infinite with `minutes` alone, and `default` with no limit."""
        if self.trial_count is not None:
            return self.trial_count
        return math.inf if self.minutes else default

    def compute_deadline(self) -> float:
        """Return when the workers must stop, as a value of `time.time`."""
        if not self.minutes:
            return math.inf
        budget_seconds = 60 * self.minutes
        elapsed_seconds = time.monotonic() - self.start_time if self.start_time else 0
        reserved_seconds = min(SHUTDOWN_SECONDS, MAX_SHUTDOWN_FRACTION * budget_seconds)
        return time.time() + budget_seconds - elapsed_seconds - reserved_seconds


def run_study(
    workspace: Workspace,
    study_name: str,
    config: StudyConfig,
    limits: SearchLimits,
    progress: Progress,
    storage_url: str | None = None,
    sampler_salt: int = 0,
) -> tuple[optuna.Study, Objective]:
    """Run trials until a limit is reached.

    Args:
        workspace: Holds the data, and the default database.
        study_name: The study's name in the database.
        config: The study file.
        limits: When to stop, and how many workers to run.
        progress: Receives the messages and the trials.
        storage_url: The database. By default it is `studies/NAME.db`.
        sampler_salt: Must differ between copies of a study in different databases, or they sample the same trials.

    Returns:
        The study, and the objective of its stored definition.
    """
    deadline = limits.compute_deadline()
    database_path = get_database_path(workspace, study_name)
    database = Database(storage_url or database_path)
    data_path = Path(config.data) if config.data else None
    dataset = TrainingJob.from_options(workspace, TrainingOptions(recipe=config.base, data=data_path)).dataset
    Objective(config, dataset)  # Raises before a study that cannot run creates a database.
    worker_config = WorkerConfig(
        workspace_root=str(workspace.root.absolute()),
        data_path=config.data,
        storage_url=database.url_with_password,
        study_name=study_name,
        target_trial_count=limits.get_target_trial_count(config.trials),
        deadline=deadline,
        max_compilations=MAX_COMPILATIONS_PER_WORKER,
        sampler_salt=sampler_salt,
    )

    def report_trials(trials: list[FrozenTrial]) -> None:
        count_text = str(count_trials(trials, *FINISHED_STATES))
        if math.isfinite(worker_config.target_trial_count):
            count_text += f" of {worker_config.target_trial_count}"
        progress.trials(f"{study_name}: {count_text} trials", [summarize_trial(trial) for trial in trials])

    with suppress_optuna_messages(), database.translate_errors():
        study, definition = create_or_load_study(database, study_name, config, dataset.digest)
        objective = Objective(definition, dataset)
        gpu_ids = [] if definition.base.device == "cpu" else list_gpu_ids()
        worker_count = limits.worker_count or max(len(gpu_ids), 1)
        workers_text = "1 worker" if worker_count == 1 else f"{worker_count} workers"
        train_indices, validation_indices = objective.get_split_indices()
        progress.say(
            f"Study {study_name}, in {database}: {workers_text}, "
            f"{len(train_indices):,} images to train on and {len(validation_indices):,} to score."
        )
        try:
            report_trials(study.get_trials(deepcopy=False))
            pool = WorkerPool(study, worker_config, definition.heartbeat, database.open_storage())
            pool.run(worker_count, gpu_ids, report_trials)
        except DigitsError:
            # The definition may have caused the error, and a stored one could not be corrected.
            if database.sqlite_path and not study.trials:
                optuna.delete_study(study_name=study_name, storage=database.open_storage())
            raise
        finally:
            progress.finish()
    return study, objective
