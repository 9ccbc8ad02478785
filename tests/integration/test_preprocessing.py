"""Polarity, scale and orientation on real digits of other sources."""

import shutil

import numpy as np
import pytest
from sklearn.datasets import load_digits

import kaggle_digits as kd
from kaggle_digits.data.dataset import ImageDataset
from kaggle_digits.data.preprocessing.matching import check_test_images
from kaggle_digits.data.readers.pixel_csv import write_pixel_csv
from kaggle_digits.store.workspace import Workspace


@pytest.fixture(scope="module")
def workspace(real_data_directory, tmp_path_factory):
    """A Digit Recognizer workspace with the run `fast`."""
    workspace = Workspace(tmp_path_factory.mktemp("preprocessing"))
    workspace.data_directory.mkdir()
    shutil.copy(real_data_directory / "digit-recognizer.zip", workspace.data_directory)
    kd.train("fast", name="fast", workspace=workspace.root)
    return workspace


def create_dataset(images, labels):
    return ImageDataset(images.astype(np.uint8)[..., None], np.arange(1, len(images) + 1), tuple("0123456789"), labels)


def read_test_split(path):
    with np.load(path) as arrays:
        return arrays["x_test"], arrays["y_test"]


@pytest.mark.parametrize(("name", "min_accuracy"), [("usps", 0.96), ("optdigits", 0.93)])
def test_small_digits_are_read_in_either_polarity_but_not_transposed(
    workspace, real_data_directory, tmp_path, name, min_accuracy
):
    if name == "usps":
        images, labels = read_test_split(real_data_directory / "usps_test.npz")
    else:
        optdigits = load_digits()
        images, labels = optdigits.images, optdigits.target
    for file_name, encoded_images in (("usual.csv", images), ("inverted.csv", images.max() - images)):
        write_pixel_csv(tmp_path / file_name, create_dataset(encoded_images, labels))
        result = kd.evaluate("fast", tmp_path / file_name, workspace=workspace.root)
        assert result["accuracy"] > min_accuracy
        assert result["unanswered"] == 0

    write_pixel_csv(tmp_path / "unknown.csv", create_dataset(images.transpose(0, 2, 1), labels))
    for command in (kd.predict, kd.evaluate):
        with pytest.raises(kd.DigitsError, match="transposed"):
            command("fast", tmp_path / "unknown.csv", workspace=workspace.root)


def test_kannada_digits_are_not_taken_for_transposed_ones(workspace, real_data_directory, tmp_path):
    images, labels = read_test_split(real_data_directory / "kannada_mnist.npz")
    dataset = create_dataset(images[:1000], labels[:1000])
    write_pixel_csv(tmp_path / "kannada.csv", dataset)
    assert len(kd.predict("fast", tmp_path / "kannada.csv", workspace=workspace.root)["predictions"]) == 1000
    assert kd.evaluate("fast", tmp_path / "kannada.csv", workspace=workspace.root)["count"] == 1000
    check_test_images(workspace.load_table("train"), dataset)

    with pytest.raises(kd.DigitsError, match="transposed"):
        check_test_images(dataset, create_dataset(images[1000:].transpose(0, 2, 1), labels[1000:]))
