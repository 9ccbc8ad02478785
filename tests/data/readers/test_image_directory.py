import shutil

import pytest

from kaggle_digits.training.job import TrainingJob
from kaggle_digits.training.options import TrainingOptions
from tests.support.image_files import save_gray_images, summarize_gray_images


@pytest.mark.parametrize(
    ("train_name", "test_name"),
    [
        ("train", "test"),
        ("Training", "val"),
        ("trainingSet/trainingSet", "testSet"),
        ("x/seg_train", "x/seg_test"),
        ("train_dataset", "eval"),
        ("train2017", "val2017"),
        ("train_jpg", "predict"),
    ],
)
def test_split_directories_are_not_classes(workspace, tmp_path, package_directory, train_name, test_name):
    names = [f"{train_name}/{name}" for name in ("a/1.png", "b/2.png")]
    names += [f"{test_name}/{name}" for name in ("a/3.png", "b/4.png", "b/5.png")]
    path = package_directory(save_gray_images(tmp_path / "set", names))
    job = TrainingJob.from_options(workspace, TrainingOptions(data=path, settings={"holdout": 0.1}))
    assert summarize_gray_images(job.dataset) == [(1, "a", 0), (2, "b", 10)]
    assert f"leaving out {test_name.removeprefix('x/')} (3 images)" in job.warnings[0]
    assert summarize_gray_images(workspace.load_dataset(path, "test")) == [(3, "a", 20), (4, "b", 30), (5, "b", 40)]
    assert workspace.load_dataset(path, "all").labels.tolist() == [0, 1, 0, 1, 1]


def test_a_single_directory_named_train_is_a_class(workspace, tmp_path):
    directory = save_gray_images(tmp_path / "set", ["train/a.png", "bus/a.png"])
    assert workspace.load_dataset(directory).classes == ("bus", "train")


def test_utf8_names_are_decoded_in_a_zip_without_the_utf8_flag(workspace, tmp_path):
    directory = save_gray_images(tmp_path / "set", ["caf??/a.png", "tea/a.png"])
    shutil.make_archive(directory, "zip", directory)
    zip_path = tmp_path / "set.zip"
    zip_path.write_bytes(zip_path.read_bytes().replace(b"caf??", "caf\u00e9".encode()))
    assert workspace.load_dataset(zip_path).classes == ("caf\u00e9", "tea")


def test_ids_are_the_numbers_in_file_names(workspace, tmp_path, package_directory):
    directory = save_gray_images(tmp_path / "set", ["img_1.png", "img_10.png", "img_2.png"])
    dataset = workspace.load_dataset(package_directory(directory))
    assert summarize_gray_images(dataset) == [(1, None, 0), (2, None, 20), (10, None, 10)]
    assert summarize_gray_images(workspace.load_dataset(directory / "img_10.png")) == [(10, None, 10)]


def test_ids_are_file_names_if_the_numbers_collide(workspace, tmp_path):
    dataset = workspace.load_dataset(save_gray_images(tmp_path / "set", ["img_1.png", "img_01.png", "é.png"]))
    assert summarize_gray_images(dataset) == [("img_01.png", None, 10), ("img_1.png", None, 0), ("é.png", None, 20)]


def test_integer_class_names_are_sorted_numerically(workspace, tmp_path):
    numbers = range(11)
    directory = save_gray_images(tmp_path / "set", [f"{number}/{number}.png" for number in numbers])
    dataset = workspace.load_dataset(directory)
    assert dataset.classes == tuple(map(str, numbers))
    assert summarize_gray_images(dataset) == [(number, str(number), 10 * number) for number in numbers]
