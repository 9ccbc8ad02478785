"""The expected outcome of `go --preset fast` on Digit Recognizer's real data."""

from pathlib import Path

import pytest

import kaggle_digits as kd
from benchmarks.measure import compute_accuracy

MIN_FAST_PRESET_ACCURACY = 0.991


def assert_one_scored_submission(server, workspace_directory, public_labels):
    """Check that the workspace has one run, and that `server` received and scored exactly that run's file."""
    (submission,) = server.submissions
    (run,) = kd.runs(workspace=workspace_directory)
    assert run["public_score"] == float(submission["publicScore"]) >= MIN_FAST_PRESET_ACCURACY
    assert run["public_score"] == pytest.approx(compute_accuracy(Path(run["submission"]), public_labels), abs=1e-5)
