"""The schemas of a practice competition, format 2: `solution.json`, `submissions.json` and `origins.npz`.

Format 2 only adds keys, so the migration from format 1 consists of their defaults. They describe what a competition
of format 1 is: open, with one team, no private half and no daily limit. A file gets format 2 when it is next written.
"""

from collections.abc import Collection
from itertools import chain
from pathlib import Path
from typing import ClassVar

import numpy as np
from pydantic import Field

from kaggle_digits.store.schemas.base import StoredFile, StoredModel
from kaggle_digits.utils import files


class PracticeFile(StoredFile):
    format_version: ClassVar[int] = 2

    def write(self, path: Path) -> None:
        """Write every field to `path`, atomically, so that a file of format 1 gains the keys of format 2."""
        files.write_json(path, self.model_dump(mode="json"), self.format_version)


class SolutionRecord(PracticeFile):
    """The content of `solution.json`."""

    classes: tuple[str, ...]
    labels: dict[str, str]  # The true label of each test image, by id.

    # Added in format 2.
    private: list[str] = Field(default_factory=list)  # Ids. If there are none, both scores are of the whole test set.
    daily_limit: int | None = None


class SubmissionRecord(StoredModel):
    """One scored file."""

    ref: int
    time: str
    description: str
    status: str  # `complete` or `error`.
    public_score: float | None = None
    error: str | None = None

    # Added in format 2.
    private_score: float | None = None
    team: str | None = None  # None is the workspace's own team.


class ResultsRecord(PracticeFile):
    """The content of `submissions.json`."""

    submissions: list[SubmissionRecord] = Field(default_factory=list)

    # Added in format 2.
    graded: dict[str, list[SubmissionRecord]] = Field(default_factory=dict)  # By the directory that held the files.
    final: list[SubmissionRecord] | None = None  # Each team's selected submission. None until the competition closes.

    @property
    def is_closed(self) -> bool:
        return self.final is not None

    def list_latest_graded(self) -> list[SubmissionRecord]:
        """Return each team's latest graded file. Release 0.2.0 kept a team's file for each directory."""
        records = sorted(chain.from_iterable(self.graded.values()), key=lambda record: record.time)
        return list({record.team: record for record in records}.values())

    def replace_graded(self, directory: str, teams: Collection[str | None], records: list[SubmissionRecord]) -> None:
        """Store the result of grading a directory.

        Args:
            directory: Its key in `graded`. Its earlier records are removed.
            teams: The teams that have a file in it, valid or not. Their records from other directories are removed.
            records: Its scored files.
        """
        for earlier_records in self.graded.values():
            earlier_records[:] = [record for record in earlier_records if record.team not in teams]
        self.graded[directory] = records


def write_test_origins(path: Path, fingerprints: np.ndarray) -> None:
    """Write `origins.npz`: the `fingerprints` that test images had before preprocessing changed them."""
    files.write_arrays(path, fingerprints=fingerprints)
