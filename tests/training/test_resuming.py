import numpy as np
import pytest

import kaggle_digits as kd
from kaggle_digits.progress import Silent
from kaggle_digits.store.run import Run
from tests.support.interruption import InterruptingProgress
from tests.support.training import TINY_SETTINGS, train_tiny_run


def test_a_resumed_run_equals_an_uninterrupted_one(practice_workspace):
    variant = [*TINY_SETTINGS["network"], {"type": "dropout", "rate": 0.2}]
    settings = TINY_SETTINGS | {"variants": [variant], "seeds": 2, "snapshots": 2, "average": 0.2}
    runs_directory = practice_workspace / "runs"
    train_tiny_run(practice_workspace, "complete", settings)
    progress = InterruptingProgress(0.85)
    with pytest.raises(KeyboardInterrupt):
        kd.train("fast", name="interrupted", settings=settings, workspace=practice_workspace, progress=progress)
    assert [summary["run"] for summary in kd.runs(workspace=practice_workspace)] == ["complete"]
    modification_time = (runs_directory / ".partial/interrupted/members/02.keras").stat().st_mtime_ns

    with pytest.raises(kd.DigitsError, match="--resume"):
        train_tiny_run(practice_workspace, "interrupted", settings)
    with pytest.raises(kd.DigitsError, match="another recipe"):
        train_tiny_run(practice_workspace, "interrupted", resume=True)
    assert kd.train(resume=True, workspace=practice_workspace, progress=Silent())["run"] == "interrupted"

    resumed_run = Run(runs_directory / "interrupted")
    assert (resumed_run.directory / "members/02.keras").stat().st_mtime_ns == modification_time
    assert [member.architecture for member in resumed_run.record.members] == [0, 0, 1, 1]
    expected_probabilities = Run(runs_directory / "complete").arrays.test_probabilities
    assert np.array_equal(resumed_run.arrays.test_probabilities, expected_probabilities)
