"""The leak check on real images: honest sources lose none, and re-encoded test images are found."""

import shutil

import numpy as np
import pytest

from kaggle_digits.data.dataset import ImageDataset
from kaggle_digits.store.workspace import Workspace
from tests.support.encodings import ENCODINGS, encode_dataset


@pytest.fixture(scope="module")
def workspace(real_data_directory, tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("leakage"))
    workspace.data_directory.mkdir()
    shutil.copy(real_data_directory / "digit-recognizer.zip", workspace.data_directory)
    return workspace


def load_arrays(path):
    """Return each array of images in an `.npz` file as a dataset."""
    with np.load(path) as archive:
        return [ImageDataset(array[..., None], np.arange(len(array))) for array in archive.values() if array.ndim == 3]


def test_train_csv_loses_no_image_and_keeps_its_buckets(workspace):
    dataset = workspace.load_table("train")
    assert not workspace.leak_checker.get_overlap_mask(dataset, workspace.load_table("test")).any()
    assert workspace.leak_checker.group_copies(dataset) is dataset


def test_other_digit_datasets_lose_no_image(workspace, real_data_directory):
    kannada_test, kannada_dig = load_arrays(real_data_directory / "kannada_mnist.npz")
    (usps,) = load_arrays(real_data_directory / "usps_test.npz")
    for dataset in (kannada_test, kannada_dig, usps):
        assert not workspace.leak_checker.get_overlap_mask(dataset, workspace.load_table("test")).any()
    assert not workspace.leak_checker.get_overlap_mask(kannada_dig, kannada_test).any()


@pytest.mark.parametrize("name", ["food-photos", "insect-photos", "flower-photos", "cifar10-sample"])
def test_photo_sets_lose_no_image(workspace, real_data_directory, name):
    dataset, test_dataset = (
        workspace.load_dataset(real_data_directory / f"{name}.zip", split) for split in ("train", "test")
    )
    assert not workspace.leak_checker.get_overlap_mask(dataset, test_dataset).any()


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_reencoded_mnist_loses_its_test_images(workspace, real_data_directory, encoding):
    mnist = workspace.load_dataset(real_data_directory / "mnist-idx", "test").select(slice(2000))
    test_dataset = workspace.load_table("test")
    test_mask = np.isin(mnist.fingerprints, test_dataset.fingerprints)
    overlap_mask = workspace.leak_checker.get_overlap_mask(encode_dataset(mnist, ENCODINGS[encoding]), test_dataset)
    assert overlap_mask[test_mask].sum() == 761
    assert overlap_mask[~test_mask].mean() < 0.01
