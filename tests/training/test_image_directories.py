"""How a training job treats a directory of image files."""

import shutil

import pytest
from PIL import Image

import kaggle_digits as kd
from kaggle_digits.config.loading import load_preset
from kaggle_digits.store.workspace import Workspace
from kaggle_digits.training.job import TrainingJob
from kaggle_digits.training.options import TrainingOptions
from tests.support.color_images import get_color_workspace
from tests.support.image_files import save_image
from tests.support.paper_images import draw_digit_on_paper


@pytest.fixture
def color_workspace(practice_workspace_template):
    return get_color_workspace(practice_workspace_template)


def create_job(workspace_directory, *arguments, **options):
    return TrainingJob.from_options(Workspace(workspace_directory), TrainingOptions(*arguments, **options))


def test_time_budget_without_a_preset_selects_the_photo_preset(color_workspace):
    assert create_job(color_workspace, data=color_workspace / "set", minutes=1).recipe == load_preset("photos")
    assert "--preset photos" in create_job(color_workspace, data=color_workspace / "set").warnings[-1]


def test_blank_pages_are_excluded_and_named(tmp_path, digits):
    for index in range(0, 1000, 100):
        save_image(tmp_path / f"set/{digits.labels[index]}/{index}.jpg", draw_digit_on_paper(digits.pixels[index]))
    save_image(tmp_path / "set/3/5.jpg", Image.new("L", (300, 200), 240))

    job = create_job(tmp_path, data=tmp_path / "set")
    assert job.preprocessor.kind == "digits"
    assert job.dataset.pixels.shape == (10, 28, 28, 1)
    assert "no single digit: 5." in job.warnings[-1]

    resizing_job = create_job(tmp_path, data=tmp_path / "set", settings={"prepare": "resize"})
    assert resizing_job.dataset.shape == (64, 64, 1)


def test_overlap_with_practice_test_files_is_detected_at_any_input_size(color_workspace, tmp_path):
    practice_summary = kd.practice_create(color_workspace / "set", workspace=tmp_path)
    job = create_job(tmp_path, "photos", data=color_workspace / "set", settings={"size": 20}, split="all")
    assert job.dropped_test_image_count == practice_summary["test"]

    shutil.copytree(color_workspace / "runs/small", tmp_path / "runs/small")
    with pytest.raises(kd.DigitsError, match="overlaps the test set"):
        kd.submit("small", workspace=tmp_path)
