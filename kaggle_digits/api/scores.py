"""The commands that show scores: `scores` and `leaderboard`."""

from kaggle_digits.api.arguments import StrPath
from kaggle_digits.api.output_kinds import FIGURE
from kaggle_digits.api.output_paths import check_output_path
from kaggle_digits.competition import ranking
from kaggle_digits.competition.factory import create_competition, resolve_team
from kaggle_digits.competition.ledger import Ledger
from kaggle_digits.competition.protocol import Competition
from kaggle_digits.competition.ranking import LeaderboardRow
from kaggle_digits.competition.score_figure import create_score_figure
from kaggle_digits.competition.score_history import ScoreRow, build_score_rows
from kaggle_digits.errors import DigitsError
from kaggle_digits.progress import Progress
from kaggle_digits.reporting import plotting
from kaggle_digits.store.workspace import DIGIT_RECOGNIZER, PRACTICE_COMPETITION, Workspace

MAX_SCORE = 1


def scores(
    *,
    offline: bool = False,
    plot: StrPath | None = None,
    team: str | None = None,
    workspace: StrPath = ".",
    progress: Progress | None = None,
) -> list[ScoreRow]:
    """Update the ledger from the competition's list of submissions, and return its entries, oldest first.

    Args:
        offline: Whether to return the ledger as it is stored, without contacting the competition.
        plot: Where to write a figure of the scores, as PNG, SVG or PDF.
        team: In a practice competition, the only team whose entries are returned.
        workspace: The workspace's directory.
        progress: Receives the status messages.
    """
    opened_workspace = Workspace(workspace)
    progress = progress or Progress()
    figure_path = check_output_path(plot, FIGURE, opened_workspace)
    selected_team = resolve_team(opened_workspace, team)
    ledger = Ledger(opened_workspace.submissions_directory)
    allowance = None
    if not offline:
        from kaggle_digits.competition.submitter import Submitter  # It imports `requests`.

        competition = create_competition(opened_workspace, selected_team)
        Submitter(competition, ledger, progress, selected_team).sync_ledger()
        allowance = _try_get_allowance(competition, progress)

    entries = [entry for entry in ledger.entries if team is None or entry.team == selected_team]
    rows = build_score_rows(entries, selected_team, allowance)
    if allowance is not None and all(row["allowance_left"] is None for row in rows):
        progress.say(f"Submissions left today: {allowance}.")
    if figure_path:
        plotting.save_figure(create_score_figure(rows), figure_path)
        progress.say(f"Wrote {figure_path}.")
    return rows


def leaderboard(
    score: float | None = None, *, team: str | None = None, workspace: StrPath = "."
) -> list[LeaderboardRow]:
    """Return the public leaderboard, also after the competition has closed.

    Args:
        score: An accuracy. It adds a row, whose `team` is None, with the rank that a new team would get for it.
        team: In a practice competition, the team that is marked as `ours`.
        workspace: The workspace's directory.
    """
    if score is not None and not 0 <= score <= MAX_SCORE:
        raise DigitsError(f"--score takes an accuracy from 0 to {MAX_SCORE}, such as 0.995, but got {score}.")
    opened_workspace = Workspace(workspace)
    entries = create_competition(opened_workspace, resolve_team(opened_workspace, team)).get_leaderboard()
    slug = opened_workspace.competition
    suspect_threshold = ranking.DIGIT_RECOGNIZER_SUSPECT_THRESHOLD if slug.lower() == DIGIT_RECOGNIZER else MAX_SCORE
    return ranking.build_leaderboard_rows(
        entries, score, suspect_threshold, ties_share_rank=slug == PRACTICE_COMPETITION
    )


def _try_get_allowance(competition: Competition, progress: Progress) -> int | None:
    try:
        return competition.get_allowance()
    except DigitsError as error:
        progress.say(f"Today's allowance is not known. {error}")
        return None
