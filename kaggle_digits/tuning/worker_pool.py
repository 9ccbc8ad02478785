"""Start, restart and stop a study's worker processes on this machine, and fail the trials of dead workers."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
import uuid
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path

import optuna
from optuna.trial import FrozenTrial, TrialState

from kaggle_digits.errors import DigitsError
from kaggle_digits.tuning import worker
from kaggle_digits.tuning.storage import MAX_MISSED_HEARTBEATS
from kaggle_digits.tuning.trials import FINISHED_STATES, count_trials, read_attributes
from kaggle_digits.tuning.worker import EXIT_CODE_DONE, EXIT_CODE_ERROR, EXIT_CODE_RESTART, WorkerConfig

PROCESS_POLL_SECONDS = 0.2
DATABASE_POLL_SECONDS = 1.0
DEADLINE_GRACE_SECONDS = 0.5  # After this, a worker that is still starting or compiling is killed.
FIRST_HEARTBEAT_TIMEOUT_SECONDS = 1.0
STALE_TRIAL_MARGIN_SECONDS = 3  # Added to the time after which Optuna considers a trial stale.
MAX_CONSECUTIVE_CRASHES = 5  # With no trial finished between them.

TrialsCallback = Callable[[list[FrozenTrial]], None]


def list_gpu_ids() -> list[str]:
    """Return the ids of the GPUs that CUDA may use, without loading CUDA."""
    visible_devices = os.environ.get("CUDA_VISIBLE_DEVICES")
    if visible_devices is not None:
        gpu_ids = [gpu_id.strip() for gpu_id in visible_devices.split(",")]
        return [gpu_id for gpu_id in gpu_ids if gpu_id not in ("", "-1")]
    if not shutil.which("nvidia-smi"):
        return []
    listing = subprocess.run(["nvidia-smi", "-L"], capture_output=True, text=True).stdout
    gpu_count = sum(line.startswith("GPU") for line in listing.splitlines())
    return [str(index) for index in range(gpu_count)]


class WorkerProcess:
    """Starts one worker in a subprocess.

    Args:
        config: The worker's config. It gets a new `worker_id`.
        gpu_id: The only GPU that the worker may use, or None to inherit the visible GPUs.
    """

    def __init__(self, config: WorkerConfig, gpu_id: str | None) -> None:
        self.config = replace(config, worker_id=uuid.uuid4().hex[:8])
        self.gpu_id = gpu_id
        self._output_file = tempfile.TemporaryFile("w+", errors="replace")  # noqa: SIM115
        # In a kernel the package is not installed, so `python -m` would not find it.
        package_parent = str(Path(__file__).parents[2])
        bootstrap_code = (
            f"import runpy, sys; sys.path.insert(0, {package_parent!r}); "
            f"runpy.run_module({worker.__name__!r}, run_name='__main__')"
        )
        environ = dict(os.environ)
        if gpu_id:
            environ["CUDA_VISIBLE_DEVICES"] = gpu_id
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-c", bootstrap_code],
            env=environ,
            stdin=subprocess.PIPE,
            stdout=self._output_file,
            stderr=self._output_file,
            text=True,
            start_new_session=True,  # Ctrl-C reaches only the parent, which stops its workers.
        )
        print(json.dumps(asdict(self.config)), file=self.process.stdin, flush=True)

    def stop(self, study: optuna.Study) -> str:
        """Kill the process, fail its running trial in `study`, and return the last line of its output."""
        self.process.kill()
        self.process.communicate()
        with self._output_file:
            self._output_file.seek(0)
            last_line = self._output_file.read().strip().rpartition("\n")[2]
        for trial in study.get_trials(deepcopy=False, states=[TrialState.RUNNING]):
            if read_attributes(trial).worker == self.config.worker_id:
                with suppress(optuna.exceptions.UpdateFinishedTrialError):
                    study.tell(trial.number, state=TrialState.FAIL)
        return last_line


class WorkerPool:
    """The worker processes of one study on this machine.

    Args:
        study: The study, on a storage with a heartbeat.
        config: The config of every worker.
        heartbeat_seconds: The study's heartbeat interval.
        storage: A storage of the study's database.
    """

    def __init__(
        self, study: optuna.Study, config: WorkerConfig, heartbeat_seconds: int, storage: optuna.storages.RDBStorage
    ) -> None:
        self._study = study
        self._config = config
        self._storage = storage
        self._stale_trial_timeout = MAX_MISSED_HEARTBEATS * heartbeat_seconds + STALE_TRIAL_MARGIN_SECONDS
        self._workers: list[WorkerProcess] = []
        self._crashes_by_finished_count: Counter[int] = Counter()
        self._first_seen_by_trial_number: dict[int, float] = {}
        self._numbers_given_heartbeat: set[int] = set()

    def run(self, worker_count: int, gpu_ids: list[str], on_update: TrialsCallback) -> None:
        """Run workers until the study is full or the deadline passes.

        Args:
            worker_count: The number of processes.
            gpu_ids: The GPUs, which are assigned round-robin. Without any, the workers divide the CPU cores.
            on_update: Receives all trials about once a second, and at the end.

        Raises:
            DigitsError: If a worker reports an error, or if workers keep crashing.
        """
        try:
            if self._needs_more_trials():
                self._start_workers(worker_count, gpu_ids)
            self._supervise_workers(on_update)
        finally:
            for worker_process in self._workers:
                worker_process.process.kill()
            for worker_process in self._workers:
                worker_process.stop(self._study)
        on_update(self._wait_for_running_trials())

    def _needs_more_trials(self) -> bool:
        return self._config.needs_more_trials(self._study.get_trials(deepcopy=False))

    def _start_workers(self, worker_count: int, gpu_ids: list[str]) -> None:
        cpu_cores = []
        if not gpu_ids and hasattr(os, "sched_getaffinity"):
            cpu_cores = sorted(os.sched_getaffinity(0))
        divides_cores = 1 < worker_count <= len(cpu_cores)
        for index in range(worker_count):
            config = replace(self._config, cpu_cores=cpu_cores[index::worker_count] if divides_cores else [])
            gpu_id = gpu_ids[index % len(gpu_ids)] if gpu_ids else None
            self._workers.append(WorkerProcess(config, gpu_id))

    def _supervise_workers(self, on_update: TrialsCallback) -> None:
        last_poll_time = 0.0
        while self._workers and time.time() < self._config.deadline + DEADLINE_GRACE_SECONDS:
            time.sleep(PROCESS_POLL_SECONDS)
            for worker_process in list(self._workers):
                if worker_process.process.poll() is not None:
                    self._handle_exit(worker_process)
            if time.monotonic() - last_poll_time > DATABASE_POLL_SECONDS:
                last_poll_time = time.monotonic()
                trials = self._poll_trials()
                on_update(trials)
                if count_trials(trials, *FINISHED_STATES) >= self._config.target_trial_count:
                    return

    def _handle_exit(self, worker_process: WorkerProcess) -> None:
        """Remove an exited worker, and start another if it crashed or requested a restart."""
        self._workers.remove(worker_process)
        exit_code = worker_process.process.returncode
        last_line = worker_process.stop(self._study)
        if exit_code == EXIT_CODE_DONE:
            return
        if exit_code == EXIT_CODE_ERROR:
            raise DigitsError(last_line)
        if exit_code != EXIT_CODE_RESTART:
            finished_count = count_trials(self._study.get_trials(deepcopy=False), *FINISHED_STATES)
            self._crashes_by_finished_count[finished_count] += 1
            if self._crashes_by_finished_count[finished_count] >= MAX_CONSECUTIVE_CRASHES:
                raise DigitsError(
                    f"Workers keep crashing, perhaps for lack of memory (exit code {exit_code}). {last_line}"
                )
        if self._needs_more_trials():
            self._workers.append(WorkerProcess(worker_process.config, worker_process.gpu_id))

    def _wait_for_running_trials(self) -> list[FrozenTrial]:
        """Return all trials, once each running one has ended, become stale or shown that another machine runs it."""
        deadline = time.monotonic() + self._stale_trial_timeout
        trials = self._poll_trials()
        while count_trials(trials, TrialState.RUNNING) and time.monotonic() < deadline:
            time.sleep(DATABASE_POLL_SECONDS / 2)
            trials = self._poll_trials()
        return trials

    def _poll_trials(self) -> list[FrozenTrial]:
        """Fail the trials whose heartbeat has stopped, and return all trials."""
        optuna.storages.fail_stale_trials(self._study)
        trials = self._study.get_trials(deepcopy=False)
        for trial in trials:
            if trial.state == TrialState.RUNNING and not trial.params and read_attributes(trial).seconds is None:
                self._ensure_heartbeat(trial.number)
        return trials

    def _ensure_heartbeat(self, trial_number: int) -> None:
        """Record one heartbeat for a trial that does not start, since Optuna never fails a trial that has none."""
        if trial_number in self._numbers_given_heartbeat:
            return
        first_seen = self._first_seen_by_trial_number.setdefault(trial_number, time.monotonic())
        if time.monotonic() - first_seen > FIRST_HEARTBEAT_TIMEOUT_SECONDS:
            self._numbers_given_heartbeat.add(trial_number)
            study_id = self._storage.get_study_id_from_name(self._study.study_name)
            trial_id = self._storage.get_trial_id_from_study_id_trial_number(study_id, trial_number)
            self._storage.record_heartbeat(trial_id)
