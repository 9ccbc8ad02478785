"""List the runs in runs/.partial."""

from pathlib import Path
from typing import NamedTuple

from kaggle_digits.errors import DigitsError
from kaggle_digits.store.run_store import JOB_FILE, PARTIAL_DIRECTORY
from kaggle_digits.store.schemas.job import JobRecord


class InterruptedRun(NamedTuple):
    name: str
    job_record: JobRecord
    modification_time: float  # Of `job.json`.


def list_interrupted_runs(runs_directory: Path, name: str | None = None) -> list[InterruptedRun]:
    """Return the unfinished runs, oldest first.

    Args:
        runs_directory: The workspace's `runs/`.
        name: Restricts the result to this run. Without it, a run whose `job.json` is corrupt is skipped.

    Raises:
        DigitsError: If the `job.json` of the run `name` is corrupt or of a newer format.
    """
    runs = []
    for path in runs_directory.glob(f"{PARTIAL_DIRECTORY}/*/{JOB_FILE}"):
        if name is not None and name != path.parent.name:
            continue
        try:
            runs.append(InterruptedRun(path.parent.name, JobRecord.read(path), path.stat().st_mtime))
        except FileNotFoundError:  # Another process has just published the run.
            continue
        except DigitsError:
            if name is not None:
                raise
    return sorted(runs, key=lambda run: (run.modification_time, run.name))
