"""Submitting to a practice competition, and closing it."""

import pytest

import kaggle_digits as kd
from kaggle_digits.progress import Silent
from tests.support.practice import select_columns, write_entry


def submit_entry(workspace, public_error_count=0, private_error_count=0, team=None):
    path = write_entry(workspace, workspace / "entry.csv", public_error_count, private_error_count)
    return kd.submit(path, team=team, workspace=workspace, progress=Silent())


def test_the_leaderboard_uses_the_public_half_and_the_final_ranking_the_private_one(practice_workspace):
    assert submit_entry(practice_workspace, 5, 1)["public_score"] == 0.95
    submit_entry(practice_workspace, 1, 20, team="Overfit")
    submit_entry(practice_workspace, 30, 0, team="Overfit")
    assert submit_entry(practice_workspace, 5, 1, team="Twin")["changed_rows"] is None
    with pytest.raises(kd.DigitsError, match="already sent"):
        submit_entry(practice_workspace, 5, 1, team=" Twin ")

    leaderboard = kd.leaderboard(workspace=practice_workspace)
    assert select_columns(leaderboard, "rank", "team", "score", "ours", "suspect") == [
        (1, "Overfit", 0.99, False, False),
        (2, "me", 0.95, True, False),
        (2, "Twin", 0.95, False, False),
    ]
    team_rows = kd.scores(team="Overfit", workspace=practice_workspace)
    assert select_columns(team_rows, "best_so_far", "private_score") == [(0.99, None), (0.99, None)]
    assert '"private_score": 0' not in (practice_workspace / "submissions/ledger.jsonl").read_text()

    final_ranking = kd.practice_close(workspace=practice_workspace)
    assert select_columns(final_ranking, "rank", "team", "score", "public_rank", "public_score", "moved") == [
        (1, "me", 0.99, 2, 0.95, 1),
        (1, "Twin", 0.99, 2, 0.95, 1),
        (3, "Overfit", 0.8, 1, 0.99, -2),
    ]
    assert submit_entry(practice_workspace, team="Late")["private_score"] == 1
    assert kd.practice_close(workspace=practice_workspace) == final_ranking
    assert [row["private_score"] for row in kd.scores(workspace=practice_workspace)] == [0.99, 0.8, 1, 0.99, 1]


def test_the_daily_limit_applies_to_each_team(practice_workspace, tmp_path):
    workspace = tmp_path / "limited"
    kd.practice_create(practice_workspace / "digits.csv", daily_limit=2, workspace=workspace)
    submit_entry(workspace, 1)
    assert kd.scores(workspace=workspace)[0]["allowance_left"] == 1
    submit_entry(workspace, 2)
    with pytest.raises(kd.DigitsError, match="allowance"):
        submit_entry(workspace, 3)
    assert submit_entry(workspace, 3, team="Other")["status"] == "complete"


def test_a_competition_without_scores_cannot_be_closed(practice_workspace):
    with pytest.raises(kd.DigitsError, match="No team has a score"):
        kd.practice_close(workspace=practice_workspace)
