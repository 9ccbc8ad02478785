import numpy as np
import pytest
from PIL import Image

import kaggle_digits as kd
from kaggle_digits.data.readers.pixel_csv import write_pixel_csv
from kaggle_digits.store.workspace import Workspace
from tests.support.color_images import COLORS_BY_CLASS, TEST_IMAGES_PER_CLASS, get_color_workspace
from tests.support.image_files import save_image


@pytest.fixture
def color_workspace(practice_workspace_template):
    return get_color_workspace(practice_workspace_template)


def test_new_images_are_preprocessed_like_the_training_images(color_workspace, tmp_path):
    source = color_workspace / "set"
    result = kd.predict("small", source, tmp_path / "out.csv", seen=tmp_path / "seen.png", workspace=color_workspace)

    expected_labels = [name for name in COLORS_BY_CLASS for _ in range(TEST_IMAGES_PER_CLASS)]
    assert [prediction["label"] for prediction in result["predictions"]] == expected_labels
    lines = (tmp_path / "out.csv").read_text().splitlines()
    assert (lines[1], lines[4]) == ("007/20.png,007", "=1+1/20.png,=1+1")
    assert Image.open(tmp_path / "seen.png").format == "PNG"

    evaluation = kd.evaluate("small", source, workspace=color_workspace)
    assert (evaluation["count"], evaluation["accuracy"], evaluation["seen_in_training"]) == (9, 1, 0)
    assert kd.evaluate("small", source / "train/007", workspace=color_workspace)["seen_in_training"] == 20


def test_predict_writes_a_submission_for_numbered_files(trained_workspace, tmp_path):
    for number, pixels in enumerate(Workspace(trained_workspace).load_table("test").pixels, 1):
        save_image(tmp_path / f"test/img_{number}.png", pixels)
    kd.predict("one", tmp_path / "test", tmp_path / "out.csv", workspace=trained_workspace)
    assert (tmp_path / "out.csv").read_text() == (trained_workspace / "runs/one/submission.csv").read_text()


def test_predict_uses_the_file_names_of_the_sample_submission(trained_workspace, tmp_path):
    test_dataset = Workspace(trained_workspace).load_table("test")
    for number in (1, 2, 10):
        save_image(tmp_path / f"test/img_{number}.png", test_dataset.pixels[number])
    workspace = tmp_path / "workspace"
    (workspace / "data").mkdir(parents=True)
    (workspace / "data/sample_submission.csv").write_text("file,digit\nimg_1.png,0\nimg_10.png,0\nimg_2.png,0\n")

    result = kd.predict(trained_workspace / "runs/one", tmp_path / "test", tmp_path / "out.csv", workspace=workspace)

    header, *lines = (tmp_path / "out.csv").read_text().split()
    assert header == "file,digit"
    assert set(lines) == {f"img_{prediction['id']}.png,{prediction['label']}" for prediction in result["predictions"]}


def test_predict_does_not_overwrite_an_input_file(trained_workspace, digits, tmp_path):
    image_path = save_image(tmp_path / "test/img_1.png", digits.pixels[0])
    with pytest.raises(kd.DigitsError, match="being read"):
        kd.predict("one", tmp_path / "test", image_path, workspace=trained_workspace)


def test_inspect_counts_duplicates_and_conflicting_labels(practice_workspace, digits, tmp_path):
    dataset = digits.select(np.r_[0:1000, 0, 1, 2])
    dataset.labels[-1] = 9
    write_pixel_csv(tmp_path / "duplicates.csv", dataset)

    result = kd.inspect(tmp_path / "duplicates.csv", workspace=practice_workspace)

    assert (result["count"], result["shape"], result["classes"]["0"]) == (1003, [28, 28, 1], 102)
    assert (result["duplicates"], result["conflicting"]) == (3, [3, 1003])


def test_inspect_counts_the_overlap_with_the_test_set(practice_workspace):
    assert kd.inspect(practice_workspace / "digits.csv", workspace=practice_workspace)["in_test_set"] == 200


def test_inspect_accepts_unlabeled_images(practice_workspace, tmp_path):
    assert kd.inspect(side="test", out=tmp_path / "samples.png", workspace=practice_workspace)["classes"] == {}


def test_figure_path_inside_the_source_is_rejected(color_workspace):
    with pytest.raises(kd.DigitsError, match="being read"):
        kd.inspect(color_workspace / "set", color_workspace / "set/train/007/1.png", workspace=color_workspace)
