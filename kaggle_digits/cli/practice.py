"""Options and output of the commands in `api.practice`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

import kaggle_digits as api
from kaggle_digits.cli import output
from kaggle_digits.cli.app import app, register_command

if TYPE_CHECKING:
    from kaggle_digits.api.practice import PracticeCreateResult
    from kaggle_digits.competition.practice.grading import GradeRow
    from kaggle_digits.competition.practice.local_competition import FinalRankingRow

practice_app = typer.Typer(help="A local competition that needs no account.")
app.add_typer(practice_app, name="practice")

RankingFileOption = Annotated[Path | None, Option(metavar="FILE", help="Also write the ranking as CSV.")]


def print_create_result(result: "PracticeCreateResult", workspace: Path) -> None:
    print(f"Made a practice competition with {result['train']:,} training and {result['test']:,} test images.")
    print(f"{result['public']:,} test images give the public score, and {result['private']:,} the private one.")
    if result["handout"] is None:
        print("This is a rehearsal with no handout: its test digits and their labels are installed with kaggle-digits.")
        print("For a class, use your own images: kaggle-digits practice create SOURCE --workspace DIR")
    else:
        handout_path = output.shorten_path(result["handout"])
        print(f"For a class, hand out {handout_path}. Keep the rest of its directory, which has the answers.")
    output.print_next_steps(workspace, "go --preset fast")


@register_command(print_create_result, "create", practice_app)
def practice_create(
    workspace: Path,
    source: Annotated[Path | None, Argument(help="Labelled images. Omit them for a rehearsal on MNIST.")] = None,
    daily_limit: Annotated[int | None, Option(metavar="N", help="Submissions a day for each team.")] = None,
    seed: Annotated[int | None, Option(metavar="N", help="Repeat an order of the test images. Keep it secret.")] = None,
) -> "PracticeCreateResult":
    """Make this workspace a practice competition."""
    return api.practice_create(source, seed=seed, daily_limit=daily_limit, workspace=workspace)


def print_grades(rows: "list[GradeRow]", workspace: Path) -> None:
    ranked_rows = [row for row in rows if row["rank"] is not None]
    unranked_rows = [row for row in rows if row["rank"] is None]
    is_closed = any(row["private_score"] is not None for row in ranked_rows)
    if ranked_rows:
        _print_ranked_files(ranked_rows, is_closed)
    if unranked_rows:
        _print_unranked_files(unranked_rows, len(rows))
    if is_closed:
        print("\nThe competition is closed, so these files do not change its ranking.")
    elif ranked_rows:
        output.print_next_steps(workspace, "leaderboard", "practice close")


def _print_ranked_files(rows: "list[GradeRow]", is_closed: bool) -> None:
    score_titles = ["Public", "Private"] if is_closed else ["Public"]
    cells = []
    for row in rows:
        scores = [row["score"], row["private_score"]] if is_closed else [row["score"]]
        notes = row["warnings"] if row["valid"] else ["Repaired.", *row["warnings"]]
        cells.append([row["rank"], row["team"], *scores, row["file"], " ".join(notes)])
    output.print_table(["Rank", "Team", *score_titles, "File", "Note"], cells)


def _print_unranked_files(rows: "list[GradeRow]", total_count: int) -> None:
    print(f"\nInvalid, and not ranked: {len(rows)} of {total_count} files")
    for row in rows:
        print(f"\n{output.to_plain_text(row['file'])}")
        for problem in row["problems"]:
            print(f"  - {output.to_plain_text(problem)}")
    if fixable_count := sum(row["fixable"] for row in rows):
        print(f"\nWith --fix, {fixable_count} of them would be repaired and ranked.")


@register_command(print_grades, "grade", practice_app)
def practice_grade(
    workspace: Path,
    folder: Annotated[Path, Argument(help="A directory with a file or a subdirectory for each team, named after it.")],
    fix: Annotated[bool, Option("--fix", help="Also rank invalid files whose meaning is certain.")] = False,
    out: RankingFileOption = None,
) -> "list[GradeRow]":
    """Rank a directory of entrants' files by their public scores."""
    return api.practice_grade(folder, out, fix=fix, workspace=workspace)


def print_final_ranking(rows: "list[FinalRankingRow]", workspace: Path) -> None:
    print("The competition is closed. Each team's entry with the best public score counts.\n")
    cells = []
    for row in rows:
        rank_change = f"{row['moved']:+}" if row["moved"] else ""
        cells.append([row["rank"], row["team"], row["score"], row["public_rank"], row["public_score"], rank_change])
    output.print_table(["Rank", "Team", "Private", "Public rank", "Public", "Moved"], cells)


@register_command(print_final_ranking, "close", practice_app)
def practice_close(workspace: Path, out: RankingFileOption = None) -> "list[FinalRankingRow]":
    """Close the competition, and show the private ranking."""
    return api.practice_close(out, workspace=workspace)
