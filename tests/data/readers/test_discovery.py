import gzip

import numpy as np
import pytest

from kaggle_digits import DigitsError
from kaggle_digits.data.readers.pixel_csv import write_pixel_csv
from kaggle_digits.training.job import TrainingJob
from kaggle_digits.training.options import TrainingOptions
from tests.support.image_files import encode_idx, save_gray_images


def test_train_and_t10k_idx_files_are_a_predefined_split(workspace, tmp_path, small_dataset, package_directory):
    directory = tmp_path / "mnist"
    directory.mkdir()
    for prefix, dataset in (("train", small_dataset), ("t10k", small_dataset.select(slice(5)))):
        (directory / f"{prefix}-images-idx3-ubyte").write_bytes(encode_idx(dataset.pixels[..., 0]))
        (directory / f"{prefix}-labels-idx1-ubyte.gz").write_bytes(gzip.compress(encode_idx(dataset.labels)))
    path = package_directory(directory)
    job = TrainingJob.from_options(workspace, TrainingOptions(data=path))
    assert job.dataset.digest == small_dataset.digest
    assert "leaving out" in job.warnings[0]
    assert "t10k-images" in job.warnings[0]
    assert len(workspace.load_dataset(path, "test")) == 5


def test_idx_files_of_two_datasets_are_rejected(workspace, tmp_path, small_dataset, package_directory):
    for name, labels in (("FashionMNIST", small_dataset.labels[::-1]), ("MNIST", small_dataset.labels)):
        directory = tmp_path / "datasets" / name / "raw"
        directory.mkdir(parents=True)
        (directory / "train-images-idx3-ubyte").write_bytes(encode_idx(small_dataset.pixels[..., 0]))
        (directory / "train-labels-idx1-ubyte").write_bytes(encode_idx(labels))
    with pytest.raises(DigitsError, match=r"several tables.*FashionMNIST/raw"):
        workspace.load_dataset(package_directory(tmp_path / "datasets"))


def test_each_split_is_read_from_its_own_table(workspace, tmp_path, small_dataset, package_directory):
    directory = save_gray_images(tmp_path / "signs", ["alphabet.png"])
    write_pixel_csv(directory / "sign_train.csv", small_dataset)
    write_pixel_csv(directory / "sign_test.csv", small_dataset.select(slice(5)))
    path = package_directory(directory)
    assert len(workspace.load_dataset(path, "train")) == len(small_dataset)
    assert len(workspace.load_dataset(path, "test")) == 5


def test_one_split_can_be_a_table_and_the_other_a_directory(workspace, tmp_path, small_dataset, package_directory):
    directory = save_gray_images(tmp_path / "mixed", ["test/1.png", "test/2.png"])
    write_pixel_csv(directory / "train.csv", small_dataset)
    path = package_directory(directory)
    assert len(workspace.load_dataset(path, "train")) == len(small_dataset)
    assert len(workspace.load_dataset(path, "test")) == 2


def test_a_file_with_an_unknown_suffix_is_read_or_reported(workspace, tmp_path, package_directory):
    directory = save_gray_images(tmp_path / "set", ["a.png", "b", "c.jpg_large"])
    for name in ("d.tga", "notes.txt"):
        (directory / name).write_text("other")
    source = workspace.loader.discover_source(package_directory(directory), "test")
    assert workspace.loader.load_dataset(source).ids.tolist() == ["a.png", "b", "c.jpg_large"]
    assert source.warnings == ["Not read, since they are in no known image format: d.tga."]


@pytest.mark.parametrize(
    ("names", "expected_message"),
    [
        (["a/1.png", "b/2.png", "cover.png"], r"outside its class directories: cover\.png"),
        (["1.png", "2.png"], "no labels"),
        (["a/1.png"], "two or more classes"),
        (["notes.txt"], "contains no images"),
    ],
)
def test_training_rejects_a_directory_without_unambiguous_classes(workspace, tmp_path, names, expected_message):
    with pytest.raises(DigitsError, match=expected_message):
        TrainingJob.from_options(workspace, TrainingOptions(data=save_gray_images(tmp_path / "set", names)))


def test_an_array_beside_many_images_is_not_the_dataset(workspace, tmp_path, package_directory):
    directory = save_gray_images(tmp_path / "set", [f"{name}/{number}.png" for name in "ab" for number in range(5)])
    np.save(directory / "embeddings.npy", np.ones((10, 1024)))
    assert workspace.load_dataset(package_directory(directory)).classes == ("a", "b")


def test_an_invalid_table_is_not_replaced_by_another_split(workspace, tmp_path, small_dataset):
    write_pixel_csv(tmp_path / "train.csv", small_dataset)
    (tmp_path / "test.csv").write_text("<html>")
    with pytest.raises(DigitsError, match=r"test\.csv is a web page"):
        workspace.load_dataset(tmp_path, "test")
