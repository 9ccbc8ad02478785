"""Reconstruct the job of an interrupted run."""

from dataclasses import replace
from pathlib import Path

from kaggle_digits.errors import DigitsError
from kaggle_digits.store.run import RECORD_FILE
from kaggle_digits.store.schemas.job import JobRecord
from kaggle_digits.store.workspace import Workspace
from kaggle_digits.training.interrupted_runs import list_interrupted_runs
from kaggle_digits.training.job import TrainingJob
from kaggle_digits.training.options import TrainingOptions


def find_interrupted_job(workspace: Workspace, options: TrainingOptions, name: str | None) -> tuple[TrainingJob, str]:
    """Return the job that --resume refers to, and its run's name.

    Args:
        workspace: Holds the interrupted runs.
        options: The options that were given with --resume. Omitted ones take the values that the run began with.
        name: The run's name, or None for the latest run that matches `options`.

    Raises:
        DigitsError: If there is no such run, or it began with another recipe or other data.
    """
    runs = list_interrupted_runs(workspace.runs_directory, name)
    if not runs:
        if not name:
            raise DigitsError("There is no interrupted run. Train without --resume.")
        if (workspace.runs_directory / name / RECORD_FILE).exists():
            raise DigitsError(f"The run {name} is finished, so there is nothing to resume.")
        raise DigitsError(f"There is no interrupted run named {name}. Train without --resume.")
    for run in reversed(runs):
        if job := _create_matching_job(workspace, options, run.job_record):
            return job, run.name
    latest_name = runs[-1].name
    raise DigitsError(
        f"The interrupted run {latest_name} began with another recipe or other data. "
        f"To resume it with its original options: kaggle-digits train --resume --name {latest_name}"
    )


def _create_matching_job(workspace: Workspace, options: TrainingOptions, record: JobRecord) -> TrainingJob | None:
    """Complete `options` from `record`, and return their job if it has the recipe and the data of `record`."""
    options = replace(options, split=record.side)
    if not options.data and record.data_path:
        options = replace(options, data=Path(record.data_path))
    if not options.test and record.test_path:
        options = replace(options, test=Path(record.test_path))
    uses_stored_recipe = not options.preset and not options.recipe
    if uses_stored_recipe:
        options = replace(options, recipe=record.recipe)

    job = TrainingJob.from_options(workspace, options, record)
    identity = job.identity
    # A time budget may have replaced the stored recipe, whose hash is then not the requested one.
    has_same_recipe = job.recipe == record.recipe if uses_stored_recipe else identity["requested"] == record.requested
    has_same_data = identity["data"] == record.data and identity["test"] == record.test
    return job if has_same_recipe and has_same_data else None
