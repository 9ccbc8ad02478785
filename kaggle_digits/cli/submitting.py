"""Options and output of the commands in `api.submitting`."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import kaggle_digits as api
from kaggle_digits.cli import output
from kaggle_digits.cli.app import MessageOption, PresetOption, SettingsOption, parse_settings, register_command
from kaggle_digits.cli.terminal_progress import TerminalProgress

if TYPE_CHECKING:
    from kaggle_digits.api.submitting import DownloadResult, GoResult, SubmissionSummary, SubmitResult, ValidateResult

TeamOption = Annotated[str | None, Option(metavar="NAME", help="Your team, in a practice competition.")]

NEXT_PRESETS: dict[str | None, str] = {"fast": "default", "default": "best"}


def print_submission_summary(summary: "SubmissionSummary") -> None:
    note = "" if summary["sent"] else " (sent earlier, and not sent again)"
    print(f"\nSubmission {summary['ref']}{note}")
    output.print_fields(
        {
            "Status": summary["status"],
            "Public score": summary["public_score"],
            "Private score": summary["private_score"],
        }
    )


def print_go_result(result: "GoResult", workspace: Path) -> None:
    output.print_run_summary(result)
    print_submission_summary(result)
    commands = ["scores"]
    if next_preset := NEXT_PRESETS.get(result["preset"]):
        commands.append(f"go --preset {next_preset}")
    output.print_next_steps(workspace, *commands)


@register_command(print_go_result)
def go(
    workspace: Path, preset: PresetOption = None, message: MessageOption = None, settings: SettingsOption = None
) -> "GoResult":
    """Download, train or reuse a run, submit, and record the score."""
    return api.go(preset, message, settings=parse_settings(settings), workspace=workspace, progress=TerminalProgress())


def print_download_result(result: "DownloadResult", workspace: Path) -> None:
    print("The data is ready:")
    for path in result["files"]:
        print(f"  {output.shorten_path(path)}")
    output.print_next_steps(workspace, "train --preset fast")


@register_command(print_download_result)
def download(
    workspace: Path,
    competition: Annotated[str | None, Option(metavar="SLUG", help="Another competition on Kaggle.")] = None,
) -> "DownloadResult":
    """Download the competition's files into data/."""
    return api.download(competition, workspace=workspace)


def print_validate_result(result: "ValidateResult", workspace: Path) -> None:
    print("The file is valid." if result["valid"] else "The file is not valid:")
    for message in result["problems"] + result["warnings"]:
        print(f"- {output.to_plain_text(message)}")
    if fixed_path := output.shorten_path(result["fixed"]):
        print(f"Wrote a clean copy to {fixed_path}.")
        output.print_next_steps(workspace, f"submit {shlex.quote(fixed_path)}")
    elif not result["valid"]:
        print("Add --fix OUT to write a clean copy." if result["fixable"] else "--fix cannot repair this.")


@register_command(print_validate_result)
def validate(
    workspace: Path,
    file: Annotated[Path, Argument(help="A submission file.")],
    fix: Annotated[Path | None, Option(metavar="OUT", help="Write a clean copy, if the meaning is certain.")] = None,
) -> "ValidateResult":
    """List the problems of a submission file."""
    return api.validate(file, fix, workspace=workspace)


def print_submit_result(result: "SubmitResult", workspace: Path) -> None:
    if result["ref"] is None:
        print("The submission passes every check. Nothing was sent, since this is a dry run.")
        return
    print_submission_summary(result)
    output.print_next_steps(workspace, "scores", "leaderboard")


@register_command(print_submit_result)
def submit(
    workspace: Path,
    target: Annotated[str, Argument(metavar="RUN|FILE")],
    message: MessageOption = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Check, and send nothing.")] = False,
    again: Annotated[bool, Option("--again", help="Send a file that was sent before.")] = False,
    force: Annotated[bool, Option("--force", help="Send a file whose labels seem to belong to other ids.")] = False,
    no_wait: Annotated[bool, Option("--no-wait", help="Do not wait for the score.")] = False,
    team: TeamOption = None,
) -> "SubmitResult":
    """Check a run or a file, send it, and record the score."""
    return api.submit(
        target, message, dry_run=dry_run, again=again, force=force, wait=not no_wait, team=team, workspace=workspace
    )
