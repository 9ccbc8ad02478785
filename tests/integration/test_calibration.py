"""The calibration of runs on the real test set."""

import shutil

import numpy as np
import pytest

import kaggle_digits as kd
from kaggle_digits.progress import Silent

BIN_COUNT = 15


def compute_expected_calibration_error(confidences, is_correct):
    bin_indices = np.minimum(confidences * BIN_COUNT, BIN_COUNT - 1).astype(int)
    return np.abs(np.bincount(bin_indices, confidences - is_correct)).sum() / len(confidences)


@pytest.mark.parametrize(("settings", "max_error"), [({}, 0.003), ({"holdout": 0}, 0.01)])
def test_fast_is_calibrated(real_data_directory, public_labels, tmp_path, settings, max_error):
    (tmp_path / "data").mkdir()
    archive_path = shutil.copy(real_data_directory / "digit-recognizer.zip", tmp_path / "data")
    run_name = kd.train("fast", settings=settings, workspace=tmp_path, progress=Silent())["run"]

    predictions = kd.predict(run_name, archive_path, workspace=tmp_path)["predictions"]
    public_predictions = [row for row in predictions if str(row["id"]) in public_labels]
    confidences = np.array([row["confidence"] for row in public_predictions])
    is_correct = np.array([str(row["label"]) == public_labels[str(row["id"])] for row in public_predictions])
    assert is_correct.mean() > 0.99
    assert compute_expected_calibration_error(confidences, is_correct) < max_error
