"""The commands that lead to a submission: `download`, `validate`, `submit`, and `go`, which does every step.

The modules that contact Kaggle or train are imported where they are used, so that `validate` starts quickly.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict

from kaggle_digits.api.arguments import StrPath
from kaggle_digits.api.output_kinds import SUBMISSION
from kaggle_digits.api.output_paths import check_output_path, check_submission_ids
from kaggle_digits.competition import checks
from kaggle_digits.competition.checks import CheckedSubmission
from kaggle_digits.competition.download import download_data
from kaggle_digits.competition.factory import create_competition, resolve_team
from kaggle_digits.competition.ledger import Ledger
from kaggle_digits.competition.protocol import Competition
from kaggle_digits.data.io.tables import find_table
from kaggle_digits.errors import DigitsError
from kaggle_digits.progress import Progress
from kaggle_digits.store import run_store
from kaggle_digits.store.run import RunSummary
from kaggle_digits.store.workspace import TABLE_STEMS, Workspace
from kaggle_digits.submission.template import hash_text
from kaggle_digits.utils import files

if TYPE_CHECKING:
    from kaggle_digits.competition.submitter import Submitter, UploadOutcome

MAX_PROBLEM_LINES = 1000


class DownloadResult(TypedDict):
    files: list[str]


class ProblemDetails(TypedDict):
    message: str
    fixable: bool
    lines: list[int]  # The first `MAX_PROBLEM_LINES` line numbers.
    example: str | None


class ValidateResult(TypedDict):
    valid: bool
    problems: list[str]
    warnings: list[str]
    details: list[ProblemDetails]  # One for each of `problems`.
    fixable: bool
    fixed: str | None  # The path of the clean copy, if one was written.


class SubmissionSummary(TypedDict):
    """The keys that commands return for an upload. After a dry run, `ref`, `status` and the scores are None."""

    ref: int | None
    status: str | None
    public_score: float | None
    private_score: float | None
    changed_rows: int | None
    sent: bool  # Whether this call uploaded the file.


class SubmitResult(SubmissionSummary):
    run: str | None


class GoResult(RunSummary, SubmissionSummary):
    pass


def go(
    preset: str | None = None,
    message: str | None = None,
    *,
    settings: Mapping[str, Any] | None = None,
    workspace: StrPath = ".",
    progress: Progress | None = None,
) -> GoResult:
    """Check the account, download the data, train or reuse a run, submit it, and wait for the score.

    Args:
        preset: The name of the preset to train. By default it is selected for the data.
        message: The submission's description. By default it is the run's name.
        settings: Recipe values that override the preset's, by key.
        workspace: The workspace's directory.
        progress: Receives the status messages.

    Returns:
        The run and its submission. If the run's file was submitted before, that submission, with `sent` False.
    """
    from kaggle_digits.competition.submitter import check_allowance, check_message
    from kaggle_digits.training.job import TrainingJob
    from kaggle_digits.training.options import TrainingOptions
    from kaggle_digits.training.run_reuse import describe_reuse

    opened_workspace = Workspace(workspace)
    progress = progress or Progress()
    options = TrainingOptions(preset, settings=settings or {})
    options.resolve_recipe()  # Rejects an invalid preset or setting before any request is sent.
    check_message(message)
    submitter = _create_submitter(opened_workspace, progress)
    allowance = submitter.competition.get_allowance()
    _download_missing_data(opened_workspace, submitter.competition, progress)

    job = TrainingJob.from_options(opened_workspace, options)
    run, was_reused = job.reuse_or_train_run(progress, before_training=lambda: check_allowance(allowance))
    if was_reused:
        progress.say(describe_reuse(run))

    text = checks.check_submission_target(opened_workspace, run.name, progress).text
    outcome = submitter.upload_submission(CheckedSubmission(text, run), message, reuse=True)
    submitter.wait_for_score(outcome.entry)
    return {**run.summarize(), **_summarize_upload(outcome, run.name)}


def download(
    competition: str | None = None, *, workspace: StrPath = ".", progress: Progress | None = None
) -> DownloadResult:
    """Download the competition's files that `data/` does not have yet.

    Args:
        competition: The slug of a Kaggle competition to bind the workspace to. By default it is the workspace's own.
        workspace: The workspace's directory.
        progress: Receives the status messages.
    """
    opened_workspace = Workspace(workspace)
    if competition:
        opened_workspace.check_available_for(competition)
    source = create_competition(opened_workspace, slug=competition)
    _download_missing_data(opened_workspace, source, progress or Progress(), competition)

    tables = [opened_workspace.find_table(stem) for stem in TABLE_STEMS]
    paths = [table.path for table in tables if table]
    paths += sorted(path for path in opened_workspace.data_directory.glob("[!.]*") if path.is_file())
    return DownloadResult(files=[str(path.absolute()) for path in dict.fromkeys(paths)])


def validate(file: StrPath, fix: StrPath | None = None, *, workspace: StrPath = ".") -> ValidateResult:
    """List the problems of a submission file.

    Args:
        file: The submission file.
        fix: Where to write a clean copy, if every problem can be fixed.
        workspace: The workspace's directory.
    """
    opened_workspace = Workspace(workspace)
    source = find_table(Path(file).expanduser(), "submission")
    output_path = check_output_path(fix, SUBMISSION, opened_workspace, [source.path])
    checked_file = checks.check_file(opened_workspace, source)
    fixed_path = None
    if output_path and checked_file.clean_text:
        check_submission_ids(output_path, checked_file.clean_text, opened_workspace)
        files.write_text(output_path, checked_file.clean_text)
        fixed_path = str(output_path.absolute())

    problems = checked_file.validation.problems
    return ValidateResult(
        valid=not problems,
        problems=[str(problem) for problem in problems],
        warnings=checked_file.validation.warnings,
        details=[
            ProblemDetails(
                message=problem.message,
                fixable=problem.fixable,
                lines=problem.lines[:MAX_PROBLEM_LINES],
                example=problem.example,
            )
            for problem in problems
        ],
        fixable=checked_file.clean_text is not None,
        fixed=fixed_path,
    )


def submit(
    target: StrPath,
    message: str | None = None,
    *,
    dry_run: bool = False,
    again: bool = False,
    force: bool = False,
    wait: bool = True,
    team: str | None = None,
    workspace: StrPath = ".",
    progress: Progress | None = None,
) -> SubmitResult:
    """Check a run or a file, upload it, and record its score in the ledger.

    Args:
        target: The name or the directory of a run, or the path of a submission file.
        message: The submission's description. By default it is the run's name.
        dry_run: Whether to make only the checks that need no account, and upload nothing.
        again: Whether to upload a file that was submitted before.
        force: Whether to upload a file whose labels seem to belong to other ids. It overrides no other check.
        wait: Whether to wait for the score.
        team: The team that submits, in a practice competition.
        workspace: The workspace's directory.
        progress: Receives the status messages.

    Raises:
        DigitsError: If a check or the upload fails, or the competition scores the file as an error.
    """
    from kaggle_digits.competition.submitter import check_message

    opened_workspace = Workspace(workspace)
    progress = progress or Progress()
    check_message(message)
    submitter = _create_submitter(opened_workspace, progress, team)
    if not Path(target).expanduser().is_file():
        run_store.find_run(opened_workspace.runs_directory, str(target))  # Rejects an unknown name before a download.
    if not dry_run and not _has_test_tables(opened_workspace):
        _download_missing_data(opened_workspace, submitter.competition, progress)

    submission = checks.check_submission_target(opened_workspace, str(target), progress, force=force)
    run_name = submission.run.name if submission.run else None
    if dry_run:
        return {**_simulate_upload(submitter, submission.text, again=again), "run": run_name}
    outcome = submitter.upload_submission(submission, message, again=again)
    if wait:
        submitter.wait_for_score(outcome.entry)
    return {**_summarize_upload(outcome, run_name), "run": run_name}


def _create_submitter(workspace: Workspace, progress: Progress, team_name: str | None = None) -> "Submitter":
    from kaggle_digits.competition.submitter import Submitter

    team = resolve_team(workspace, team_name)
    return Submitter(create_competition(workspace, team), Ledger(workspace.submissions_directory), progress, team)


def _has_test_tables(workspace: Workspace) -> bool:
    return all(workspace.find_table(stem) for stem in ("test", "sample_submission"))


def _download_missing_data(
    workspace: Workspace, competition: Competition, progress: Progress, slug: str | None = None
) -> None:
    if workspace.list_missing_tables():
        progress.say("Downloading the data.")
        download_data(workspace, competition, slug)


def _simulate_upload(submitter: "Submitter", text: str, *, again: bool) -> SubmissionSummary:
    """Compare `text` with the earlier uploads in the ledger, without contacting the competition."""
    from kaggle_digits.competition.submitter import DuplicateSubmissionError

    earlier_entry = submitter.ledger.find_upload(hash_text(text), submitter.team)
    if earlier_entry and earlier_entry.ref and not again:
        raise DuplicateSubmissionError(earlier_entry)
    changed_count = submitter.ledger.count_changed_rows(text, submitter.team, submitter.progress)
    return SubmissionSummary(
        ref=None, status=None, public_score=None, private_score=None, changed_rows=changed_count, sent=False
    )


def _summarize_upload(outcome: "UploadOutcome", run_name: str | None) -> SubmissionSummary:
    """Return the summary of an upload. If it was scored as an error, raise with the summary as the details."""
    entry = outcome.entry
    summary = SubmissionSummary(
        ref=entry.ref,
        status=entry.status,
        public_score=entry.public_score,
        private_score=entry.private_score,
        changed_rows=entry.changed_rows,
        sent=outcome.is_new,
    )
    if entry.status == "error":
        reason = entry.error or "no reason given"
        raise DigitsError(f"Submission {entry.ref} was scored as an error: {reason}", {**summary, "run": run_name})
    return summary
