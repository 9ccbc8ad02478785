"""The arguments of `scores`."""

import pytest
from PIL import Image

import kaggle_digits as kd
from kaggle_digits.progress import Silent


def test_the_plot_replaces_only_a_figure(practice_workspace, tmp_path):
    kd.submit(practice_workspace / "data/sample_submission.csv", workspace=practice_workspace, progress=Silent())
    Image.new("L", (8, 8)).save(tmp_path / "photo.png")
    with pytest.raises(kd.DigitsError, match="is not a figure"):
        kd.scores(plot=tmp_path / "photo.png", workspace=practice_workspace)

    figure_path = tmp_path / "scores.png"
    kd.scores(plot=figure_path, workspace=practice_workspace)
    first_inode = figure_path.stat().st_ino
    kd.scores(plot=figure_path, workspace=practice_workspace)
    assert figure_path.stat().st_ino != first_inode
