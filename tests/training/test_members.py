import json
import zipfile

import numpy as np
import pytest

from kaggle_digits.inference.predictor import predict_with_saved_model
from kaggle_digits.store.run import Run
from kaggle_digits.store.workspace import Workspace
from tests.support.training import train_tiny_run

HEAVY_SMOOTHING = {"label_smoothing": 0.5}  # Uncalibrated confidences then stay under 0.6.


def compute_confidence_gap(workspace, probabilities):
    """Return the mean confidence on the test images, less the accuracy."""
    labels = json.loads((workspace / "practice/solution.json").read_text())["labels"]
    true_labels = np.array([int(labels[str(image_id)]) for image_id in range(1, len(labels) + 1)])
    return probabilities.max(axis=1).mean() - (probabilities.argmax(axis=1) == true_labels).mean()


def test_the_model_and_the_stored_arrays_are_calibrated(practice_workspace):
    train_tiny_run(practice_workspace, "smooth", HEAVY_SMOOTHING)
    run = Run(practice_workspace / "runs/smooth")

    assert abs(compute_confidence_gap(practice_workspace, run.arrays.test_probabilities)) < 0.08
    pixels = Workspace(practice_workspace).load_table("test").pixels
    model_probabilities = predict_with_saved_model(run.directory / "model.keras", pixels)
    assert model_probabilities == pytest.approx(run.arrays.test_probabilities, abs=1e-4)


def test_a_run_without_a_validation_set_is_sharpened_cautiously(practice_workspace):
    train_tiny_run(practice_workspace, "all", HEAVY_SMOOTHING | {"holdout": 0})
    run = Run(practice_workspace / "runs/all")

    assert run.record.temperature < 0.9
    assert compute_confidence_gap(practice_workspace, run.arrays.test_probabilities) < 0


@pytest.mark.parametrize("path", ["one/model.keras", "two/model.keras", "two/members/01.keras"])
def test_saved_models_have_no_argument_that_keras_3_13_rejects(trained_workspace_template, path):
    with zipfile.ZipFile(trained_workspace_template / "runs" / path) as archive:
        config = archive.read("config.json").decode()
    assert "BatchNormalization" in config
    assert "renorm" not in config
