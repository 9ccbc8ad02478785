"""Ranks and percentiles of scores."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from typing import TypedDict

from kaggle_digits.competition.protocol import LeaderboardEntry

# A higher score in Digit Recognizer nearly always comes from training on the leaked test set.
DIGIT_RECOGNIZER_SUSPECT_THRESHOLD = 0.998


class LeaderboardRow(TypedDict):
    rank: int
    team: str | None  # None in the row of a hypothetical score.
    score: float | None
    time: str | None
    ours: bool
    percentile: float
    suspect: bool
    rank_without_suspects: int | None


def compute_ranks(scores: Sequence[float]) -> list[int]:
    """Return the rank of each of `scores`. The highest has rank 1, and equal scores have equal ranks."""
    ascending_scores = sorted(scores)
    return [len(scores) - bisect_right(ascending_scores, score) + 1 for score in scores]


def build_leaderboard_rows(
    entries: Sequence[LeaderboardEntry],
    hypothetical_score: float | None,
    suspect_threshold: float,
    *,
    ties_share_rank: bool,
) -> list[LeaderboardRow]:
    """Return one row for each team, with its percentile and whether its score is suspect.

    Args:
        entries: The leaderboard, in the order of its ranks.
        hypothetical_score: If it is given, a row is inserted as if a new team had just earned this score.
        suspect_threshold: A higher score is marked as suspect.
        ties_share_rank: Whether equal scores have equal ranks. If not, the earlier one ranks higher, as on Kaggle.
    """
    ascending_scores = sorted(entry.score for entry in entries if entry.score is not None)
    suspect_count = len(ascending_scores) - bisect_right(ascending_scores, suspect_threshold)

    def build_row(entry: LeaderboardEntry, team_count: int) -> LeaderboardRow:
        is_suspect = entry.score is not None and entry.score > suspect_threshold
        return LeaderboardRow(
            rank=entry.rank,
            team=entry.team,
            score=entry.score,
            time=entry.time,
            ours=entry.is_own_team,
            percentile=100 * (team_count - entry.rank + 1) / team_count,
            suspect=is_suspect,
            rank_without_suspects=None if is_suspect else entry.rank - suspect_count,
        )

    rows = [build_row(entry, len(entries)) for entry in entries]
    if hypothetical_score is not None:
        bisect = bisect_right if ties_share_rank else bisect_left
        index = len(ascending_scores) - bisect(ascending_scores, hypothetical_score)
        new_entry = LeaderboardEntry(rank=index + 1, team=None, score=hypothetical_score, time=None, is_own_team=False)
        rows.insert(index, build_row(new_entry, len(entries) + 1))
    return rows
