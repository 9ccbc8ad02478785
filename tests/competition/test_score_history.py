"""The rows and the figure of `scores`, with the real client against the fake server."""

import pytest
from PIL import Image

import kaggle_digits as kd
from kaggle_digits.competition.score_figure import create_score_figure
from kaggle_digits.competition.score_history import ScoreRow
from kaggle_digits.progress import Silent


def test_scores_gives_the_gap_the_best_score_and_the_allowance(connected_server, kaggle_workspace, capsys):
    assert kd.scores(workspace=kaggle_workspace) == []
    assert "left today: 5" in capsys.readouterr().err

    kd.submit("one", workspace=kaggle_workspace, progress=Silent())
    weak_result = kd.submit("weak", workspace=kaggle_workspace, progress=Silent())
    rows = kd.scores(plot=kaggle_workspace / "scores.png", workspace=kaggle_workspace)
    best_row, weak_row = rows
    assert weak_row.keys() == ScoreRow.__required_keys__
    assert weak_row["gap"] == pytest.approx(weak_result["public_score"] - weak_row["validation_accuracy"])
    assert weak_row["public_score"] < weak_row["best_so_far"] == best_row["public_score"]
    assert weak_row["allowance_left"] == 3

    assert Image.open(kaggle_workspace / "scores.png").format == "PNG"
    time_axes, validation_axes = create_score_figure(rows).axes
    assert list(time_axes.lines[1].get_ydata()) == [row["public_score"] for row in rows]
    assert list(validation_axes.lines[1].get_xdata()) == [row["validation_accuracy"] for row in rows]

    connected_server.calls.clear()
    assert kd.scores(offline=True, workspace=kaggle_workspace)[1] == weak_row | {"allowance_left": None}
    assert not connected_server.calls
    connected_server.faults["GetSubmissionLimits"] = [400]
    assert kd.scores(workspace=kaggle_workspace)[1] == weak_row | {"allowance_left": None}
