import shutil
import subprocess
import sys

import pytest

import kaggle_digits as kd
from kaggle_digits.progress import Silent
from kaggle_digits.store.run import Run
from tests.support.color_images import get_color_workspace
from tests.support.training import train_tiny_run

ENSEMBLE_WITHOUT_KERAS_SCRIPT = """
import sys, kaggle_digits as kd
kd.ensemble(["one", "two", "three", "weak"], "mix")
kd.ensemble(["mix", "weak"], "nested")
assert not {"keras", "tensorflow"} & set(sys.modules)
"""


def copy_first_lines(source, destination, line_count):
    destination.write_text("".join(source.read_text().splitlines(keepends=True)[:line_count]))
    return destination


def test_ensemble_works_after_its_source_runs_are_deleted(trained_workspace):
    train_tiny_run(trained_workspace, "three", seed=2)
    subprocess.run([sys.executable, "-c", ENSEMBLE_WITHOUT_KERAS_SCRIPT], cwd=trained_workspace, check=True)
    for name in ("one", "two", "three", "weak"):
        shutil.rmtree(trained_workspace / "runs" / name)

    record = Run(trained_workspace / "runs/mix").record
    assert "weak" not in [part.run for part in record.parts]
    assert kd.evaluate("mix", workspace=trained_workspace)["accuracy"] == record.validation_accuracy > 0.8
    assert kd.submit("mix", workspace=trained_workspace, progress=Silent())["public_score"] > 0.8
    assert kd.evaluate("mix", trained_workspace / "digits.csv", workspace=trained_workspace)["seen_in_training"] == 800

    subset_path = copy_first_lines(trained_workspace / "data/test.csv", trained_workspace / "subset.csv", 31)
    predictions = kd.predict("nested", subset_path, workspace=trained_workspace)["predictions"]
    stored_probabilities = Run(trained_workspace / "runs/nested").arrays.test_probabilities[:30]
    assert [row["label"] for row in predictions] == stored_probabilities.argmax(axis=1).tolist()
    assert [row["confidence"] for row in predictions] == pytest.approx(stored_probabilities.max(axis=1), abs=1e-3)


def test_runs_with_different_input_sizes_can_be_combined(practice_workspace_template, tmp_path):
    workspace = shutil.copytree(get_color_workspace(practice_workspace_template), tmp_path / "workspace")
    kd.ensemble(["small", "large"], "both", workspace=workspace)
    assert kd.evaluate("both", workspace / "set", workspace=workspace)["accuracy"] == 1


def test_incompatible_runs_are_rejected(trained_workspace):
    subset_path = copy_first_lines(trained_workspace / "data/train.csv", trained_workspace / "subset.csv", 400)
    train_tiny_run(trained_workspace, "subset", {"epochs": 0.1}, data=subset_path)
    train_tiny_run(trained_workspace, "all", {"epochs": 0.1, "holdout": 0})
    expected_messages = {"subset": "different data", "all": "holdout=0", "one": "two or more", "missing": "no run"}
    for run_name, message in expected_messages.items():
        with pytest.raises(kd.DigitsError, match=message):
            kd.ensemble(["one", run_name], "mix", workspace=trained_workspace)
