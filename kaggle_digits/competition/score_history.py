"""The ledger as `scores` returns it: each upload against its validation accuracy and its team's best score."""

from collections.abc import Iterable
from typing import TypedDict, cast

from kaggle_digits.store.schemas.ledger import LedgerEntry

INTERNAL_ENTRY_KEYS = {"tag", "committed", "recipe"}


class ScoreRow(TypedDict):
    """A `LedgerEntry` without `INTERNAL_ENTRY_KEYS`, and three derived values. Keys of a later release are kept."""

    time: str
    run: str | None
    ref: int | None
    status: str
    public_score: float | None
    private_score: float | None
    validation_accuracy: float | None
    message: str
    error: str | None
    sha256: str | None
    file: str | None
    preset: str | None
    team: str | None
    changed_rows: int | None
    gap: float | None  # `public_score` minus `validation_accuracy`.
    best_so_far: float | None
    allowance_left: int | None


def build_score_rows(entries: Iterable[LedgerEntry], team: str | None, allowance: int | None) -> list[ScoreRow]:
    """Return one row for each entry, oldest first.

    Args:
        entries: The ledger's entries, of any teams.
        team: The team whose rows get `allowance`.
        allowance: The number of submissions that remain for `team` today, if it is known.
    """
    rows = []
    best_scores_by_team: dict[str | None, float] = {}
    for entry in sorted(entries, key=lambda entry: entry.time):
        score = entry.public_score
        gap = None
        if score is not None:
            best_scores_by_team[entry.team] = max(score, best_scores_by_team.get(entry.team, score))
            if entry.validation_accuracy is not None:
                gap = score - entry.validation_accuracy
        row = cast(ScoreRow, entry.model_dump(exclude=INTERNAL_ENTRY_KEYS))
        row["gap"] = gap
        row["best_so_far"] = best_scores_by_team.get(entry.team)
        row["allowance_left"] = allowance if entry.team == team else None
        rows.append(row)
    return rows
