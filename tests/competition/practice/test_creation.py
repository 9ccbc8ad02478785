"""The files of a new practice competition."""

import shutil
import zipfile

import numpy as np
import pytest
from PIL import Image

import kaggle_digits as kd
from kaggle_digits.competition.practice.local_competition import get_bundled_digits_path
from kaggle_digits.data.dataset import ImageDataset
from kaggle_digits.data.readers.pixel_csv import write_pixel_csv
from kaggle_digits.progress import Silent
from kaggle_digits.store.workspace import Workspace


def write_source(path, digits, bundled_mask):
    """Write `digits` as a pixel CSV, with noise in place of each image that is not in `bundled_mask`."""
    pixels = np.random.default_rng(0).integers(256, size=digits.pixels.shape, dtype="u1")
    pixels[bundled_mask] = digits.pixels[bundled_mask]
    write_pixel_csv(path, ImageDataset(pixels, digits.ids, digits.classes, digits.labels))
    return path


def test_the_default_source_makes_a_rehearsal_without_a_handout(cli_runner):
    stdout = cli_runner("practice", "create").stdout
    assert "rehearsal with no handout" in stdout
    assert not list(cli_runner.directory.rglob("*.zip"))


def test_the_bundled_digits_have_no_handout_under_any_name(practice_workspace, digits, tmp_path):
    shifted_pixels = np.roll(digits.pixels, 1, axis=2)
    write_pixel_csv(tmp_path / "shifted.csv", ImageDataset(shifted_pixels, digits.ids, digits.classes, digits.labels))
    for source in (get_bundled_digits_path(), practice_workspace / "data/train.csv", tmp_path / "shifted.csv"):
        workspace = tmp_path / source.stem
        assert kd.practice_create(source, workspace=workspace)["handout"] is None
        assert not list(workspace.rglob("*.zip"))


def test_the_bundled_digits_of_a_source_stay_out_of_the_test_set(digits, tmp_path):
    source = write_source(tmp_path / "source.csv", digits, bundled_mask=np.arange(len(digits)) % 2 == 0)
    result = kd.practice_create(source, workspace=tmp_path)
    assert (result["train"], result["public"], result["private"]) == (800, 100, 100)
    assert zipfile.is_zipfile(result["handout"])
    assert not np.isin(Workspace(tmp_path).load_table("test").fingerprints, digits.fingerprints).any()


def test_the_handout_is_a_workspace_without_labels_that_sends_nothing(digits, tmp_path, cli_runner, fake_kaggle):
    source = write_source(tmp_path / "source.csv", digits, bundled_mask=np.zeros(len(digits), bool))
    with zipfile.ZipFile(kd.practice_create(source, workspace=tmp_path / "host")["handout"]) as archive:
        archive.extractall(cli_runner.directory)
        names = sorted(archive.namelist())
    assert names == ["data/sample_submission.csv", "data/test.csv", "data/train.csv", "workspace.json"]
    assert Workspace(cli_runner.directory).load_table("test").labels is None

    result = kd.validate(cli_runner.directory / "data/sample_submission.csv", workspace=cli_runner.directory)
    assert result["valid"]
    assert "one class" in result["warnings"][0]
    assert "only the host" in cli_runner("submit", "data/sample_submission.csv", "--json").json["error"]
    assert not fake_kaggle.calls


@pytest.mark.parametrize(
    ("shape", "expected_shape", "class_names"),
    [((8, 8), (8, 8, 1), ("07", "10")), ((6, 9, 3), (6, 9, 3), ("ice, cream", "pâté"))],
)
def test_class_directories_become_a_competition(tmp_path, shape, expected_shape, class_names):
    rng = np.random.default_rng(0)
    for index in range(30):
        label = index % 2  # The images of class 0 are dark, and those of class 1 are bright.
        split = "test" if index < 6 else "train"
        directory = tmp_path / "source" / split / class_names[label]
        directory.mkdir(parents=True, exist_ok=True)
        Image.fromarray(rng.integers(100, size=shape, dtype="u1") + 150 * label).save(directory / f"{index}.png")

    workspace = Workspace(tmp_path / "workspace")
    result = kd.practice_create(tmp_path / "source", workspace=workspace.root)
    test_dataset = workspace.load_table("test")
    assert (result["train"], result["test"]) == (24, 6)
    assert test_dataset.shape == expected_shape

    classes = workspace.load_table("train").classes
    predicted_labels = [classes[int(image.mean() > 125)] for image in test_dataset.pixels]
    (tmp_path / "entry.csv").write_text(workspace.load_template().render(predicted_labels))
    assert kd.submit(tmp_path / "entry.csv", workspace=workspace.root, progress=Silent())["public_score"] == 1


def test_an_existing_competition_is_not_replaced_even_without_its_data(practice_workspace):
    shutil.rmtree(practice_workspace / "data")
    with pytest.raises(kd.DigitsError, match="already has"):
        kd.practice_create(workspace=practice_workspace)
