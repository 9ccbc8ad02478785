"""Options and output of the commands in `api.scores`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

import kaggle_digits as api
from kaggle_digits.cli import output
from kaggle_digits.cli.app import register_command
from kaggle_digits.cli.submitting import TeamOption
from kaggle_digits.competition.practice.teams import format_team_name
from kaggle_digits.competition.ranking import DIGIT_RECOGNIZER_SUSPECT_THRESHOLD, LeaderboardRow

if TYPE_CHECKING:
    from kaggle_digits.competition.score_history import ScoreRow

MINUTE_TIMESTAMP_LENGTH = len("2026-01-31T23:59")


def format_score_difference(difference: float | None) -> str | None:
    return None if difference is None else f"{difference:+.5f}"


def print_scores(rows: "list[ScoreRow]", workspace: Path) -> None:
    if not rows:
        print("Nothing has been submitted yet.")
        return
    cells_by_row = [_format_score_cells(row) for row in rows]
    titles = list(cells_by_row[0])
    if all(row["team"] is None for row in rows):
        titles.remove("Team")
    if all(row["private_score"] is None for row in rows):
        titles.remove("Private")
    output.print_table(titles, [[cells[title] for title in titles] for cells in cells_by_row])

    print()
    allowance = next((row["allowance_left"] for row in rows if row["allowance_left"] is not None), None)
    output.print_fields({"Best public score": _describe_best_score(rows), "Allowance left today": allowance})


def _format_score_cells(row: "ScoreRow") -> dict[str, object]:
    """Return a row's cells by column title."""
    return {
        "Time (UTC)": row["time"][:MINUTE_TIMESTAMP_LENGTH].replace("T", " "),
        "Ref": row["ref"],
        "Team": format_team_name(row["team"]),
        "Run": row["run"],
        "Validation": row["validation_accuracy"],
        "Public": row["status"] if row["public_score"] is None else row["public_score"],
        "Gap": format_score_difference(row["gap"]),
        "Best": row["best_so_far"],
        "Private": row["private_score"],
        "Message": row["error"] or row["message"],
    }


def _describe_best_score(rows: "list[ScoreRow]") -> str | None:
    scored_rows = [row for row in rows if row["public_score"] is not None]
    if not scored_rows:
        return None
    best_row = max(scored_rows, key=lambda row: row["public_score"] or 0)
    origin = best_row["team"] or best_row["run"] or f"ref {best_row['ref']}"
    return f"{best_row['public_score']:.5f} ({origin})"


@register_command(print_scores)
def scores(
    workspace: Path,
    offline: Annotated[bool, Option("--offline", help="Show the ledger without updating it.")] = False,
    plot: Annotated[Path | None, Option(metavar="FILE", help="Plot the scores, as PNG, SVG or PDF.")] = None,
    team: TeamOption = None,
) -> "list[ScoreRow]":
    """Update the ledger, and show it."""
    return api.scores(offline=offline, plot=plot, team=team, workspace=workspace)


def print_leaderboard(rows: list[LeaderboardRow], workspace: Path) -> None:
    team_rows = [row for row in rows if row["team"] is not None]
    if not team_rows:
        print("No team has a score yet.")
        return
    cells = [[row["rank"], row["team"], row["score"], _format_markers(row)] for row in rows]
    output.print_table(["Rank", "Team", "Public score", ""], cells)

    print()
    suspect_count = sum(row["suspect"] for row in team_rows)
    if suspect_count:
        print(
            f"Suspect: {suspect_count:,} of {len(team_rows):,}. "
            f"Scores above {DIGIT_RECOGNIZER_SUSPECT_THRESHOLD} nearly always come from the leaked test set."
        )
    if not any(row["ours"] for row in rows):
        print("You are not on the leaderboard.")
    for row in rows:
        if row["ours"]:
            print(f"You rank {_describe_rank(row, len(team_rows), suspect_count)}, by public score.")
        elif row["team"] is None:
            rank_text = _describe_rank(row, len(team_rows) + 1, suspect_count)
            print(f"A new team with {row['score']:.5f} would rank {rank_text}.")


def _format_markers(row: LeaderboardRow) -> str:
    markers = []
    if row["ours"]:
        markers.append("<- you")
    if row["team"] is None:
        markers.append("<- would stand here")
    if row["suspect"]:
        markers.append("suspect")
    return " ".join(markers)


def _describe_rank(row: LeaderboardRow, team_count: int, suspect_count: int) -> str:
    text = f"{row['rank']:,} of {team_count:,} (percentile {row['percentile']:.1f})"
    if suspect_count and row["rank_without_suspects"]:
        text += f", or {row['rank_without_suspects']:,} without the suspect scores"
    return text


@register_command(print_leaderboard)
def leaderboard(
    workspace: Path,
    score: Annotated[float | None, Option(metavar="S", help="Show the rank that this score would get.")] = None,
    team: TeamOption = None,
) -> list[LeaderboardRow]:
    """Show the public leaderboard, and your rank."""
    return api.leaderboard(score, team=team, workspace=workspace)
