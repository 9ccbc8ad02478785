"""The protocol that Kaggle and the local practice competition implement."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from kaggle_digits.errors import DigitsError


@dataclass(frozen=True)
class Submission:
    """A submission as the competition lists it."""

    ref: int
    time: str
    description: str
    status: str  # `pending`, `complete` or `error`.
    public_score: float | None = None
    private_score: float | None = None  # None until the competition has closed.
    error: str | None = None
    team: str | None = None  # In a practice competition, a team other than the workspace's own.


@dataclass(frozen=True)
class LeaderboardEntry:
    """A team's best public score."""

    rank: int
    team: str | None  # None in the entry of a hypothetical score.
    score: float | None
    time: str | None
    is_own_team: bool


class LostResponseError(DigitsError):
    """The request that creates a submission was sent, and its outcome is unknown."""


class Competition(Protocol):
    def get_allowance(self) -> int | None:
        """Return the number of submissions that remain today, or None if it is unknown or unlimited.

        Raises:
            DigitsError: If the user may not take part.
        """

    def download_files(self, output_directory: Path) -> None:
        """Write the competition's files, or their archive, to the empty `output_directory`."""

    def submit_file(self, path: Path, description: str, before_commit: Callable[[], None]) -> int:
        """Create a submission, and return its ref.

        Args:
            path: The submission file.
            description: The text that the competition lists with the submission.
            before_commit: Called just before the step that creates the submission. Until then none can exist.

        Raises:
            LostResponseError: If the submission may or may not exist.
            DigitsError: If no submission was created.
        """

    def get_submission(self, ref: int) -> Submission | None:
        """Return the submission with this `ref`, or None if it is not listed yet."""

    def list_submissions(self) -> list[Submission]:
        """Return all of the user's submissions."""

    def get_leaderboard(self) -> list[LeaderboardEntry]:
        """Return the public leaderboard, also after the competition has closed: one entry for each team, by rank."""
