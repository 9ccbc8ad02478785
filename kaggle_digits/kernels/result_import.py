"""Import a kernel's run or study into a workspace. Nothing in the workspace is ever replaced."""

import re

from kaggle_digits.errors import DigitsError
from kaggle_digits.kernels import RESULTS_FILE
from kaggle_digits.kernels.import_summary import ImportedRun, ImportedStudy
from kaggle_digits.store import run_store
from kaggle_digits.store.run import RECORD_FILE, Run
from kaggle_digits.store.workspace import Workspace
from kaggle_digits.utils import files

LOG_FILE = "kernel.log"


def import_results(
    workspace: Workspace, extracted: Workspace, name: str | None, log: str
) -> ImportedRun | ImportedStudy:
    """Import the one run or study that a kernel produced.

    Args:
        workspace: The destination.
        extracted: The extracted `results.zip`, on the same file system. A run is moved out of it.
        name: The name of the run or study in `workspace`. By default, it follows the kernel's name for it.
        log: The kernel's output, which is stored with a run. May be empty.
    """
    record_paths = list(extracted.runs_directory.glob(f"*/{RECORD_FILE}"))
    database_paths = list(extracted.root.glob("studies/*.db"))
    if len(record_paths) + len(database_paths) != 1:
        raise DigitsError(
            f"{RESULTS_FILE} should hold one run or one study, as a kernel writes it. Nothing was imported."
        )
    if database_paths:
        from kaggle_digits.kernels import studies  # Only a study needs Optuna.

        return studies.import_study(workspace, database_paths[0], name or database_paths[0].stem)
    return _import_run(workspace, Run(record_paths[0].parent), name, log)


def _import_run(workspace: Workspace, run: Run, name: str | None, log: str) -> ImportedRun:
    if not _is_complete(run):
        raise DigitsError(f"The run in {RESULTS_FILE} is corrupt, or from a newer kaggle-digits. Nothing was imported.")
    if existing_run := _find_identical_run(workspace, run, name):
        return ImportedRun(**existing_run.summarize(), study=None, new=False)
    if log:
        files.write_text(run.directory / LOG_FILE, log)
    stem = re.sub(r"-\d+$", "", run.directory.name)
    with run_store.reserve_run_directory(workspace.runs_directory, name, stem) as reserved_directory:
        directory = run.directory.rename(workspace.runs_directory / reserved_directory.name)
        reserved_directory.rmdir()
    return ImportedRun(**Run(directory).summarize(), study=None, new=True)


def _is_complete(run: Run) -> bool:
    """Return whether the run has a model, and readable arrays, recipe and record."""
    try:
        return bool(run.arrays and run.stored_recipe and run.summarize()["model"])
    except DigitsError:
        return False


def _find_identical_run(workspace: Workspace, run: Run, name: str | None) -> Run | None:
    """Return the workspace's run with the same record, and with `name` unless that is None."""
    record_content = (run.directory / RECORD_FILE).read_bytes()
    for path in workspace.runs_directory.glob(f"[!.]*/{RECORD_FILE}"):
        if name in (None, path.parent.name) and path.read_bytes() == record_content:
            return Run(path.parent)
    return None
