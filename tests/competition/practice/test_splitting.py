"""The split of a practice competition is stratified and repeatable, and does not reveal the test labels."""

import numpy as np
import pytest

import kaggle_digits as kd
from kaggle_digits.data.dataset import ImageDataset
from kaggle_digits.data.readers.pixel_csv import write_pixel_csv
from kaggle_digits.store.workspace import Workspace
from tests.support.practice import read_solution


def get_labels_by_fingerprint(workspace, *, private_only=False):
    solution = read_solution(workspace)
    fingerprints = Workspace(workspace).load_table("test").fingerprints.tolist()
    return {
        fingerprint: label
        for (image_id, label), fingerprint in zip(solution["labels"].items(), fingerprints, strict=True)
        if not private_only or image_id in solution["private"]
    }


def read_test_labels(workspace):
    return np.array(list(read_solution(workspace)["labels"].values()))


def test_the_solution_has_the_source_labels_and_balanced_halves(practice_workspace, digits):
    source_labels = dict(zip(digits.fingerprints.tolist(), np.array(digits.classes)[digits.labels], strict=True))
    test_labels = get_labels_by_fingerprint(practice_workspace)
    assert test_labels.items() <= source_labels.items()

    private_labels = get_labels_by_fingerprint(practice_workspace, private_only=True).values()
    assert np.bincount([int(label) for label in private_labels]).tolist() == [10] * 10
    train_fingerprints = Workspace(practice_workspace).load_table("train").fingerprints.tolist()
    assert test_labels.keys().isdisjoint(train_fingerprints)


def test_the_same_source_gives_the_same_split_in_another_order(practice_workspace, tmp_path):
    for name, seed in (("unseeded", None), ("seeded", 7), ("seeded again", 7)):
        kd.practice_create(practice_workspace / "digits.csv", seed=seed, workspace=tmp_path / name)
    other_workspace = tmp_path / "unseeded"

    assert (other_workspace / "data/train.csv").read_bytes() == (practice_workspace / "data/train.csv").read_bytes()
    expected_private_labels = get_labels_by_fingerprint(practice_workspace, private_only=True)
    assert get_labels_by_fingerprint(other_workspace, private_only=True) == expected_private_labels
    assert np.mean(read_test_labels(other_workspace) == read_test_labels(practice_workspace)) < 0.3
    assert read_solution(tmp_path / "seeded") == read_solution(tmp_path / "seeded again")


def test_another_source_with_the_same_labels_does_not_reveal_the_shuffle(digits, tmp_path):
    """An entrant who guesses the seed, and knows that the source is sorted by class, splits a source of their own."""
    for name, pixels in (("host", digits.pixels), ("entrant", digits.pixels[:, ::-1])):
        write_pixel_csv(tmp_path / f"{name}.csv", ImageDataset(pixels, digits.ids, digits.classes, digits.labels))
        kd.practice_create(tmp_path / f"{name}.csv", seed=0, workspace=tmp_path / name)
    host_labels = read_test_labels(tmp_path / "host")
    assert np.mean(host_labels == read_test_labels(tmp_path / "entrant")) < 0.2
    assert np.mean(host_labels[1:] == host_labels[:-1]) < 0.2


def test_the_hash_of_a_test_image_does_not_reveal_its_class(practice_workspace, digits):
    """Buckets follow the hashes within each class, so a test set of whole buckets would leave gaps among them."""
    test_mask = np.isin(digits.fingerprints, Workspace(practice_workspace).load_table("test").fingerprints)
    assert len(set(digits.buckets[test_mask])) == 20


def test_duplicates_stay_together_and_every_class_is_in_the_training_set(digits, tmp_path):
    write_pixel_csv(tmp_path / "source.csv", digits.select(np.r_[0:40, 0:40, 100:140, 200:203]))
    kd.practice_create(tmp_path / "source.csv", workspace=tmp_path)
    train_dataset = Workspace(tmp_path).load_table("train")
    test_dataset = Workspace(tmp_path).load_table("test")
    assert train_dataset.classes == ("0", "1", "2")
    assert len(test_dataset) == 24
    assert not np.isin(test_dataset.fingerprints, train_dataset.fingerprints).any()


def test_no_test_image_has_an_inexact_copy_in_the_training_set(digits, tmp_path):
    doubled = digits.select(np.tile(np.arange(300), 2))
    pixels = doubled.pixels.copy()
    pixels[300:, 0, 0] = 1  # The corner of a digit's image is 0.
    write_pixel_csv(tmp_path / "source.csv", ImageDataset(pixels, np.arange(600), doubled.classes, doubled.labels))
    kd.practice_create(tmp_path / "source.csv", workspace=tmp_path)
    train_images, test_images = (
        {image[1:].tobytes() for image in Workspace(tmp_path).load_table(stem).pixels} for stem in ("train", "test")
    )
    assert len(test_images) == 60
    assert test_images.isdisjoint(train_images)


def test_a_source_without_labels_is_rejected(practice_workspace, tmp_path):
    with pytest.raises(kd.DigitsError, match="no labels"):
        kd.practice_create(practice_workspace / "data/test.csv", workspace=tmp_path / "new")


def test_a_source_with_one_class_is_rejected(digits, tmp_path):
    write_pixel_csv(tmp_path / "zeros.csv", digits.select(slice(50)))
    with pytest.raises(kd.DigitsError, match="two or more classes"):
        kd.practice_create(tmp_path / "zeros.csv", workspace=tmp_path / "new")
