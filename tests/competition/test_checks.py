"""Test images are dropped from the training data, and a run that was trained on them is not submitted."""

import shutil

import numpy as np
import pytest

import kaggle_digits as kd
from kaggle_digits.data.dataset import ImageDataset
from kaggle_digits.store.workspace import Workspace
from kaggle_digits.training.job import TrainingJob
from kaggle_digits.training.options import TrainingOptions
from tests.support.image_files import save_class_directories
from tests.support.training import train_tiny_run


@pytest.fixture(scope="module")
def leaky_workspace(practice_workspace_template, tmp_path_factory):
    """A workspace without a test set, whose runs leaky and leaky2 were trained on the practice test images."""
    workspace = tmp_path_factory.mktemp("leaky")
    for seed, name in enumerate(("leaky", "leaky2")):
        train_tiny_run(workspace, name, data=practice_workspace_template / "digits.csv", seed=seed)
    return workspace


def test_training_drops_test_images_and_counts_them(practice_workspace):
    result = train_tiny_run(practice_workspace, "clean", data=practice_workspace / "digits.csv")
    assert result["dropped_test_images"] == 200
    assert kd.submit("clean", workspace=practice_workspace)["status"] == "complete"


def test_a_leaky_run_is_rejected_by_name_path_ensemble_and_output(practice_workspace, leaky_workspace):
    shutil.copytree(leaky_workspace / "runs", practice_workspace / "runs")
    external_run = leaky_workspace / "runs/leaky"
    test_path = practice_workspace / "data/test.csv"
    output_path = practice_workspace / "out.csv"
    resaved_path = practice_workspace / "resaved.csv"
    kd.ensemble(["leaky", "leaky2"], "mix", workspace=practice_workspace)
    kd.predict("leaky", test_path, output_path, workspace=practice_workspace)
    resaved_path.write_bytes(output_path.read_bytes().replace(b"\n", b"\r\n"))

    for target in ("leaky", "mix", external_run, output_path, resaved_path):
        with pytest.raises(kd.DigitsError, match="overlaps the test set in 200 images"):
            kd.submit(target, workspace=practice_workspace)
    with pytest.raises(kd.DigitsError, match="overlaps"):
        kd.predict(str(external_run), test_path, practice_workspace / "other.csv", workspace=practice_workspace)
    assert kd.scores(workspace=practice_workspace) == []


def test_a_practice_run_is_rejected_in_a_competition_made_from_its_training_set(trained_workspace, tmp_path):
    other_workspace = tmp_path / "other"
    kd.practice_create(trained_workspace / "data/train.csv", workspace=other_workspace)
    shutil.copytree(trained_workspace / "runs/one", other_workspace / "runs/one")
    for target in ("one", trained_workspace / "runs/one/submission.csv"):
        with pytest.raises(kd.DigitsError, match="overlaps the test set"):
            kd.submit(target, dry_run=True, workspace=other_workspace)


def test_preprocessing_does_not_hide_a_test_image(practice_workspace, digits, tmp_path):
    image_directory = save_class_directories(tmp_path / "images", digits, mode="RGB")
    for source in (image_directory, practice_workspace / "digits.csv"):
        options = TrainingOptions("photos", data=source, settings={"size": 16, "prepare": "auto"})
        job = TrainingJob.from_options(Workspace(practice_workspace), options)
        assert job.dropped_test_image_count == 200
        assert job.dataset.shape == job.test_dataset.shape == (16, 16, 1)

    train_tiny_run(tmp_path / "other", "small", {"size": 20, "epochs": 0.1}, data=image_directory)
    shutil.copytree(tmp_path / "other/runs/small", practice_workspace / "runs/small")
    with pytest.raises(kd.DigitsError, match="overlaps the test set in 200 images"):
        kd.submit("small", workspace=practice_workspace)


def test_images_that_preprocessing_turns_into_test_images_are_dropped(practice_workspace, tmp_path):
    workspace = Workspace(practice_workspace)
    pixels = np.concatenate([workspace.load_table(stem).pixels[:20] for stem in ("test", "train")])
    inverted_dataset = ImageDataset(~pixels, np.arange(40), ("0", "1"), np.arange(40) % 2)
    options = TrainingOptions(data=save_class_directories(tmp_path / "inverted", inverted_dataset))
    assert TrainingJob.from_options(workspace, options).dropped_test_image_count == 20
