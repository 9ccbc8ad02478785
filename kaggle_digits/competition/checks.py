"""The checks before an upload: the file's format, the run that made it, and that run's overlap with the test set."""

from dataclasses import dataclass
from pathlib import Path

from kaggle_digits.competition.agreement import describe_disagreement
from kaggle_digits.competition.leak_check import count_test_overlap, reject_test_overlap
from kaggle_digits.competition.staleness import SubmissionInputs
from kaggle_digits.data.io.file_source import FileSource
from kaggle_digits.data.io.tables import find_table
from kaggle_digits.errors import DigitsError
from kaggle_digits.progress import Progress
from kaggle_digits.store import run_store
from kaggle_digits.store.run import RECORD_FILE, SUBMISSION_FILE, Run
from kaggle_digits.store.workspace import Workspace
from kaggle_digits.submission.validation import ValidationResult, validate_submission


@dataclass(frozen=True)
class CheckedFile:
    validation: ValidationResult
    clean_text: str | None  # The file in the template's format. None if it has a problem that cannot be fixed.
    staleness: str | None = None  # The warning that a run made the file for other test images or ids.
    disagreement: str | None = None  # The warning that the labels seem to belong to other ids.


@dataclass(frozen=True)
class CheckedSubmission:
    text: str  # The content to upload.
    run: Run | None  # The run that made it, if that is known.


def check_file(workspace: Workspace, source: FileSource, target_run: Run | None = None) -> CheckedFile:
    """Validate a submission file, and add a warning if it is stale or its labels seem to belong to other ids.

    Args:
        workspace: Provides the template, the classes and the runs.
        source: The submission file.
        target_run: The run whose directory holds the file, which may be outside the workspace.
    """
    template = workspace.load_template()
    if template is None:
        raise workspace.create_missing_data_error("sample_submission.csv to compare with")
    train_dataset = workspace.load_table("train")
    validation = validate_submission(source, template, train_dataset.classes if train_dataset else ())
    if validation.labels is None:
        return CheckedFile(validation, clean_text=None)

    labels = validation.labels
    clean_text = template.render(labels)
    runs = run_store.list_runs(workspace.runs_directory)
    if target_run:
        runs.append(target_run)
    test_dataset = workspace.load_table("test") if runs else None
    if test_dataset is None:
        return CheckedFile(validation, clean_text)

    inputs = SubmissionInputs(test_dataset, template)
    source_runs = [run for run in runs if run is target_run or run.has_output(clean_text)]
    if any(inputs.is_current_output(run, labels) for run in source_runs):
        return CheckedFile(validation, clean_text)
    stale_run = next((run for run in source_runs if inputs.is_stale_output(run, labels)), None)
    staleness = _describe_staleness(workspace, stale_run) if stale_run else None
    disagreement = describe_disagreement(labels, runs, inputs)
    validation.warnings += [warning for warning in (staleness, disagreement) if warning]
    return CheckedFile(validation, clean_text, staleness, disagreement)


def check_submission_target(
    workspace: Workspace, target: str, progress: Progress, *, force: bool = False
) -> CheckedSubmission:
    """Return the text to upload for a run or a file, with the run that made it.

    Args:
        workspace: The workspace that submits.
        target: The name or the directory of a run, or the path of a submission file.
        progress: Receives the warnings about the file.
        force: Whether to accept a file whose labels seem to belong to other ids. It affects no other check.

    Raises:
        DigitsError: If the file is invalid or stale, its labels seem to belong to other ids, or it comes from a run
            whose data overlaps the test set.
    """
    run = _find_target_run(workspace, target)
    if run:
        reject_test_overlap(workspace, run)
        path = _get_submission_path(workspace, run)
    else:
        path = Path(target).expanduser()
    checked_file = check_file(workspace, find_table(path, "submission"), run)
    text = _get_valid_text(checked_file, path)

    if run is None or not run.has_output(text):
        run = _find_source_run(workspace, text)
        if run:
            reject_test_overlap(workspace, run)
    if checked_file.staleness:
        raise DigitsError(f"{path} was not sent. {checked_file.staleness}")
    if checked_file.disagreement and not force:
        raise DigitsError(f"{path} was not sent. {checked_file.disagreement} To send it anyway, add --force.")
    for warning in checked_file.validation.warnings:
        progress.say(warning)
    return CheckedSubmission(text, run)


def _describe_staleness(workspace: Workspace, run: Run) -> str:
    return (
        f"The file is stale: {run.name} made it for other test images or ids than those in "
        f"{workspace.data_directory}. {_suggest_prediction(workspace, run)}"
    )


def _suggest_prediction(workspace: Workspace, run: Run) -> str:
    test_path = workspace.data_directory / "test.csv"
    return f"Make a new one with `kaggle-digits predict {run.name} {test_path} --out FILE`, and submit that file."


def _find_target_run(workspace: Workspace, target: str) -> Run | None:
    """Return the run that `target` names, or whose own submission file it is. Return None for any other file."""
    path = Path(target).expanduser()
    is_run_name = (workspace.runs_directory / target / RECORD_FILE).is_file()
    if is_run_name or not path.is_file():
        return run_store.find_run(workspace.runs_directory, target)
    directory = path.resolve().parent
    if path.name == SUBMISSION_FILE and (directory / RECORD_FILE).is_file():
        return Run(directory)
    return None


def _get_submission_path(workspace: Workspace, run: Run) -> Path:
    test_dataset = workspace.load_table("test")
    if not run.submission_path or not test_dataset or run.record.test != test_dataset.digest:
        raise DigitsError(
            f"{run.name} has no submission for this workspace's test images. {_suggest_prediction(workspace, run)}"
        )
    return run.submission_path


def _get_valid_text(checked_file: CheckedFile, path: Path) -> str:
    if checked_file.clean_text is None or checked_file.validation.problems:
        lines = [f"{path} was not sent:", *map(str, checked_file.validation.problems)]
        if checked_file.clean_text:
            lines.append(f"To repair it: kaggle-digits validate {path} --fix fixed.csv")
        raise DigitsError("\n".join(lines))
    return checked_file.clean_text


def _find_source_run(workspace: Workspace, text: str) -> Run | None:
    """Return the run with the least test overlap among those that made a file with this `text`."""
    runs = run_store.find_runs_by_output(workspace.runs_directory, text)
    # If no record can be read, counting the overlap raises the first run's error.
    candidates = run_store.filter_readable_runs(runs) or runs
    return min(candidates, key=lambda run: count_test_overlap(workspace, run), default=None)
