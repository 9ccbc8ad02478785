"""The commands that host a practice competition."""

from pathlib import Path
from typing import TypedDict

from kaggle_digits.api.arguments import StrPath, to_optional_path
from kaggle_digits.api.output_kinds import RANKING
from kaggle_digits.api.output_paths import check_output_path
from kaggle_digits.competition.download import download_data
from kaggle_digits.competition.practice.creation import check_workspace_unused, load_source, write_competition
from kaggle_digits.competition.practice.grading import GradeRow, grade_directory
from kaggle_digits.competition.practice.local_competition import FinalRankingRow, PracticeCompetition
from kaggle_digits.competition.practice.ranking_csv import write_ranking
from kaggle_digits.competition.practice.splitting import split_dataset
from kaggle_digits.errors import DigitsError
from kaggle_digits.store.workspace import PRACTICE_COMPETITION, Workspace


class PracticeCreateResult(TypedDict):
    """Two paths, and the image counts of the training set, the test set and its halves."""

    workspace: str
    train: int
    test: int
    public: int
    private: int
    handout: str | None  # None in a rehearsal: its test images come with this package, and so do their labels.


def practice_create(
    source: StrPath | None = None, *, seed: int | None = None, daily_limit: int | None = None, workspace: StrPath = "."
) -> PracticeCreateResult:
    """Make an unused workspace a practice competition.

    Args:
        source: Labeled images. By default they are 5,000 bundled MNIST digits, which make a rehearsal with no handout.
        seed: Makes the order of the test images repeatable. Entrants must not know it.
        daily_limit: The number of submissions that each team may make in a day. By default there is no limit.
        workspace: The workspace's directory.
    """
    if seed is not None and seed < 0:
        raise DigitsError(f"--seed takes an integer of 0 or more, but got {seed}.")
    if daily_limit is not None and daily_limit < 1:
        raise DigitsError(f"--daily-limit takes an integer of 1 or more, but got {daily_limit}.")
    opened_workspace = Workspace(workspace)
    check_workspace_unused(opened_workspace)

    dataset, bundled_mask = load_source(opened_workspace, to_optional_path(source))
    split = split_dataset(dataset, bundled_mask, seed)
    competition = PracticeCompetition(opened_workspace)
    write_competition(competition, dataset, split, daily_limit)
    download_data(opened_workspace, competition)

    private_count = int(split.private_mask.sum())
    return PracticeCreateResult(
        workspace=str(opened_workspace.root.absolute()),
        train=len(split.train_indices),
        test=len(split.test_indices),
        public=len(split.test_indices) - private_count,
        private=private_count,
        handout=None if split.has_known_test_labels else str(competition.handout_path.absolute()),
    )


def practice_grade(
    folder: StrPath, out: StrPath | None = None, *, fix: bool = False, workspace: StrPath = "."
) -> list[GradeRow]:
    """Rank a directory of entrants' files by their public scores, and enter them in the competition.

    Args:
        folder: A directory with a file or a subdirectory for each team, named after it.
        out: Where to write the ranking as CSV.
        fix: Whether to also rank invalid files whose problems can all be fixed.
        workspace: The directory of the host's workspace.
    """
    competition = _open_competition(workspace)
    directory = Path(folder).expanduser()
    output_path = check_output_path(out, RANKING, competition.workspace, [directory])
    rows = grade_directory(competition, directory, fix=fix)
    if output_path:
        write_ranking(output_path, rows)
    return rows


def practice_close(out: StrPath | None = None, *, workspace: StrPath = ".") -> list[FinalRankingRow]:
    """Close the competition, and return the private ranking with each team's public rank.

    Args:
        out: Where to write the ranking as CSV.
        workspace: The directory of the host's workspace.
    """
    competition = _open_competition(workspace)
    output_path = check_output_path(out, RANKING, competition.workspace)
    competition.close_competition()
    rows = competition.get_final_ranking()
    if output_path:
        write_ranking(output_path, rows)
    return rows


def _open_competition(workspace_directory: StrPath) -> PracticeCompetition:
    workspace = Workspace(workspace_directory)
    if workspace.competition != PRACTICE_COMPETITION:
        raise DigitsError(
            f"{workspace.root.resolve()} is not a practice competition. Name one with --workspace DIR, "
            "or make one with `kaggle-digits practice create`."
        )
    return PracticeCompetition(workspace)
