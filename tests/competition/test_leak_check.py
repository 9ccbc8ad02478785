import shutil

import pytest

import kaggle_digits as kd
from kaggle_digits.competition.leak_check import count_test_overlap
from kaggle_digits.store.run import Run
from kaggle_digits.store.schemas.signatures import SIGNATURES_FILE
from kaggle_digits.store.workspace import Workspace
from tests.support.encodings import encode_dataset
from tests.support.image_files import save_class_directories
from tests.support.training import train_tiny_run


def test_a_run_on_copies_is_rejected_by_its_signatures_or_else_by_its_images(practice_workspace, digits, tmp_path):
    source = save_class_directories(tmp_path / "jpeg", encode_dataset(digits, lambda image: ~image), suffix="jpg")
    train_tiny_run(tmp_path / "elsewhere", "leaky", {"epochs": 0.1}, data=source)
    run = Run(shutil.copytree(tmp_path / "elsewhere/runs/leaky", practice_workspace / "runs/leaky"))
    moved_source = source.rename(tmp_path / "moved")
    output_path = tmp_path / "predictions.csv"
    kd.predict("leaky", practice_workspace / "data/test.csv", output_path, workspace=practice_workspace)
    with pytest.raises(kd.DigitsError, match="overlaps the test set in 200 images"):
        kd.submit(output_path, workspace=practice_workspace)

    (run.directory / SIGNATURES_FILE).unlink()  # As in a run of release 0.2.0.
    moved_source.rename(source)
    assert count_test_overlap(Workspace(practice_workspace), run) == 200
