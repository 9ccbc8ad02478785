"""Whole runs: seeds, snapshots, folds and the saved model."""

import subprocess
import sys
from pathlib import Path

import numpy as np

import kaggle_digits as kd
from kaggle_digits.config.recipe import AugmentationConfig
from kaggle_digits.metrics.calibration import apply_temperature
from kaggle_digits.store.run import Run
from kaggle_digits.store.workspace import Workspace
from tests.support.training import train_tiny_run

PLAIN_KERAS_SCRIPT = """
import sys
sys.modules["kaggle_digits"] = None
import keras, numpy as np
model = keras.saving.load_model("runs/two/model.keras")
assert not model.compiled and {layer.compute_dtype for layer in model._flatten_layers()} == {"float32"}
np.save("probabilities.npy", model.predict(np.load("pixels.npy")))
"""


def load_member_arrays(run):
    return [np.load(run.directory / f"{member.name}.npz") for member in run.record.members]


def test_the_seed_determines_the_result(trained_workspace):
    train_tiny_run(trained_workspace, "same")
    train_tiny_run(trained_workspace, "other", seed=5)
    original, same_seed, other_seed = (Run(trained_workspace / "runs" / name) for name in ("one", "same", "other"))
    assert original.record.validation_accuracy > 0.8
    assert np.array_equal(original.arrays.test_probabilities, same_seed.arrays.test_probabilities)
    assert not np.array_equal(original.arrays.test_probabilities, other_seed.arrays.test_probabilities)
    assert np.array_equal(original.arrays.validation_indices, other_seed.arrays.validation_indices)


def test_snapshots_are_averaged_and_the_model_is_plain_keras(trained_workspace):
    run = Run(trained_workspace / "runs/two")
    first_snapshot, second_snapshot = (arrays["test"] for arrays in load_member_arrays(run))
    assert not np.allclose(first_snapshot, second_snapshot)
    expected = apply_temperature((first_snapshot + second_snapshot) / 2, run.record.temperature)
    assert np.allclose(run.arrays.test_probabilities, expected)

    np.save(trained_workspace / "pixels.npy", Workspace(trained_workspace).load_table("test").pixels)
    subprocess.run([sys.executable, "-c", PLAIN_KERAS_SCRIPT], cwd=trained_workspace, check=True, capture_output=True)
    assert np.allclose(np.load(trained_workspace / "probabilities.npy"), run.arrays.test_probabilities, atol=1e-4)


def test_folds_and_seeds_share_one_compilation_and_predict_out_of_fold(practice_workspace):
    train_tiny_run(practice_workspace, "folds", {"folds": 3, "seeds": 2, "epochs": 3, "average": 0.3})
    run = Run(practice_workspace / "runs/folds")
    assert (run.record.compilations, run.record.validation_count) == (1, 800)
    assert run.record.validation_accuracy > 0.75
    members = load_member_arrays(run)
    assert sorted(np.concatenate([member["rows"] for member in members[:3]])) == list(range(800))
    first_fold_mean = apply_temperature(
        (members[0]["validation"] + members[3]["validation"]) / 2, run.record.temperature
    )
    assert np.allclose(run.arrays.validation_probabilities[members[0]["rows"]], first_fold_mean)


def test_validation_images_are_never_trained_on(practice_workspace):
    """Random labels can be memorized, but only on the images that training sees."""
    header, *lines = (practice_workspace / "data/train.csv").read_text().splitlines()[:201]
    random_labels = np.random.default_rng(0).integers(10, size=200)
    relabeled_lines = [f"{label}{line[1:]}" for label, line in zip(random_labels, lines, strict=True)]
    data_path = practice_workspace / "noise.csv"
    data_path.write_text("\n".join([header, *relabeled_lines]))
    settings = {f"augment.{key}": 0 for key in AugmentationConfig.model_fields if key != "edge"}
    settings |= {"network": [{"type": "dense", "units": 128}], "epochs": 60, "optimizer": "adam"}

    result = train_tiny_run(practice_workspace, "noise", settings, data=data_path)
    assert result["validation_accuracy"] < 0.3
    assert kd.evaluate("noise", data_path, workspace=practice_workspace)["accuracy"] > 0.75


def test_a_run_needs_no_validation_or_test_images(practice_workspace, tmp_path):
    result = train_tiny_run(tmp_path / "empty", settings={"holdout": 0}, data=practice_workspace / "data/train.csv")
    assert (result["validation_accuracy"], result["submission"]) == (None, None)
    assert Path(result["model"]).exists()
