"""The commands that show finished runs with their public scores: `runs` and `compare`."""

from collections.abc import Sequence

from kaggle_digits.api.arguments import StrPath
from kaggle_digits.competition.ledger import Ledger
from kaggle_digits.evaluation import comparison
from kaggle_digits.progress import Progress
from kaggle_digits.store import run_store
from kaggle_digits.store.run import RunSummary
from kaggle_digits.store.workspace import Workspace


class RunRow(RunSummary):
    public_score: float | None
    created: str


class ScoredComparisonRow(comparison.ComparisonRow):
    public_score: float | None


def runs(*, workspace: StrPath = ".", progress: Progress | None = None) -> list[RunRow]:
    """List the finished runs, oldest first, each with the public score of its submission.

    Args:
        workspace: The workspace's directory.
        progress: Receives a message about each run that cannot be read.
    """
    opened_workspace = Workspace(workspace)
    progress = progress or Progress()
    ledger = Ledger(opened_workspace.submissions_directory)
    finished_runs = run_store.list_runs(opened_workspace.runs_directory, on_error=progress.say)
    return [
        {**run.summarize(), "public_score": public_score, "created": run.record.created}
        for run, public_score in zip(finished_runs, ledger.get_public_scores(finished_runs), strict=True)
    ]


def compare(runs: Sequence[str], *, workspace: StrPath = ".") -> list[ScoredComparisonRow]:
    """Test whether runs differ significantly from a baseline, and list the differences in recipes and test labels.

    Args:
        runs: The names of two or more runs. The first is the baseline.
        workspace: The workspace's directory.
    """
    opened_workspace = Workspace(workspace)
    compared_runs = run_store.find_runs(opened_workspace.runs_directory, runs, "A comparison")
    rows = comparison.compare_runs(compared_runs)
    public_scores = Ledger(opened_workspace.submissions_directory).get_public_scores(compared_runs)
    return [{**row, "public_score": public_score} for row, public_score in zip(rows, public_scores, strict=True)]
