"""Trainings through the command line that take too long for the unit tests."""

import signal
import time

import pytest

import kaggle_digits as kd
from kaggle_digits.store.run import Run


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_training_resumes(cli_runner, practice_workspace, signal_number):
    cli_runner.directory = practice_workspace
    with cli_runner.start("train", "--preset", "fast", "--set", "epochs=15", "--set", "seeds=3") as process:
        while process.poll() is None and not (practice_workspace / "runs/.partial/fast-1/checkpoint.npz").exists():
            time.sleep(0.02)
        process.send_signal(signal_number)
        assert ("--resume" in process.communicate()[1]) == (signal_number == signal.SIGINT)
    assert kd.runs(workspace=practice_workspace) == []
    assert kd.train(resume=True, workspace=practice_workspace)["validation_accuracy"] > 0.8


def test_best_trains_its_mixed_ensemble_without_native_log_output(cli_runner, practice_workspace):
    cli_runner.directory = practice_workspace
    result = cli_runner("train", "--preset", "best", "--set", "epochs=0.3", "--set", "tta=false", "--json")
    first_words = [line.split()[0] for line in result.stderr.splitlines() if "%" not in line]
    assert first_words == ["Starting", "Training", "Expecting"]
    record = Run(practice_workspace / "runs" / result.json["run"]).record
    assert (len(record.members), record.compilations) == (10, 5)
