"""The rows of `leaderboard`, with the real client against the fake server."""

import numpy as np
import pytest

import kaggle_digits as kd
from tests.support.practice import select_columns


def test_the_leaderboard_has_every_page_the_own_rank_and_the_suspect_scores(connected_server, cli_runner):
    connected_server.fill_leaderboard([1, 1, 0.99801, 0.998, *np.linspace(0.99, 0.54, 46)])
    connected_server.user_rank = 10
    rows = kd.leaderboard(0.99, workspace=cli_runner.directory)
    assert [row["team"] for row in rows if row["team"]] == [f"[b]team {rank}" for rank in range(1, 51)]
    assert [row["rank"] for row in rows if row["suspect"]] == [1, 2, 3]
    own_rows = [row for row in rows if row["ours"]]
    assert select_columns(own_rows, "rank", "percentile", "rank_without_suspects") == [(10, 82, 7)]
    assert select_columns(rows, "team", "rank", "score")[5] == (None, 6, 0.99)

    stdout = cli_runner("leaderboard", "--score", "0.99").stdout
    assert "[b]team 50" in stdout
    assert "You rank 10 of 50 (percentile 82.0), or 7 without" in stdout
    assert "would rank 6 of 51" in stdout
    assert "leaked" in stdout


def test_a_closed_competition_shows_its_public_leaderboard(connected_server, cli_runner):
    connected_server.fill_leaderboard([0.9, 0.8])
    connected_server.private_leaderboard = [row | {"score": "0.5"} for row in connected_server.leaderboard[::-1]]
    connected_server.user_rank = 1  # On the private leaderboard.
    assert not any(row["ours"] for row in kd.leaderboard(workspace=cli_runner.directory))

    connected_server.add_submission("own", 0.8, teamName="[b]team 2")
    rows = kd.leaderboard(workspace=cli_runner.directory)
    assert select_columns(rows, "team", "score", "ours") == [("[b]team 1", 0.9, False), ("[b]team 2", 0.8, True)]
    assert "Public score" in cli_runner("leaderboard").stdout


@pytest.mark.parametrize(
    ("options", "expected_error"), [({"score": 99.5}, "from 0 to 1"), ({"team": "other"}, "practice competition")]
)
def test_an_invalid_score_or_a_team_on_kaggle_is_rejected(tmp_path, options, expected_error):
    with pytest.raises(kd.DigitsError, match=expected_error):
        kd.leaderboard(workspace=tmp_path, **options)
