import numpy as np
import pytest
from PIL import Image

from kaggle_digits.data.dataset import ImageDataset
from kaggle_digits.data.leakage import checker
from kaggle_digits.data.leakage.checker import LeakChecker
from tests.support.encodings import ENCODINGS, compress_jpeg, concatenate_datasets, encode_dataset

TEST_MASK = np.arange(1000) % 5 < 2  # Of `digits`. More than one leaf of the search tree.


@pytest.fixture(scope="module")
def photos():
    """Forty smooth color images."""
    thumbnails = np.random.default_rng(0).integers(0, 256, (40, 6, 6, 3), np.uint8)
    pixels = np.array([Image.fromarray(image).resize((48, 48), Image.Resampling.BICUBIC) for image in thumbnails])
    return ImageDataset(pixels, np.arange(40), ("a", "b"), np.arange(40) % 2)


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_copies_of_digits_are_found_and_other_digits_are_not(digits, encoding):
    source = encode_dataset(digits, ENCODINGS[encoding])
    overlap_mask = LeakChecker().get_overlap_mask(source, digits.select(TEST_MASK))
    assert overlap_mask[TEST_MASK].all()
    assert overlap_mask[~TEST_MASK].mean() < 0.01  # Only a source with copies may lose look-alikes.
    assert not LeakChecker().get_overlap_mask(source.select(~TEST_MASK), digits.select(TEST_MASK)).any()


@pytest.mark.parametrize("encoding", ["jpeg", "inverted", "padded", "resized", "transposed"])
def test_copies_of_photos_are_found_and_other_photos_are_not(photos, encoding):
    overlap_mask = LeakChecker().get_overlap_mask(encode_dataset(photos, ENCODINGS[encoding]), photos.select(slice(20)))
    assert overlap_mask.tolist() == [True] * 20 + [False] * 20


@pytest.mark.parametrize("encoding", ["jpeg", "binarized", "transposed"])
def test_two_copies_among_honest_images_are_found(digits, encoding):
    test_dataset = digits.select(TEST_MASK)
    copies = encode_dataset(test_dataset.select([50, 250]), ENCODINGS[encoding])
    source = concatenate_datasets(copies, digits.select(~TEST_MASK))
    assert np.flatnonzero(LeakChecker().get_overlap_mask(source, test_dataset)).tolist() == [0, 1]


def test_blank_images_are_no_copies_of_each_other():
    blank = ImageDataset(np.arange(20, dtype=np.uint8).repeat(64).reshape(20, 8, 8, 1), np.arange(20))
    assert not LeakChecker().get_overlap_mask(blank.select(slice(10)), blank.select(slice(10, 20))).any()


def test_a_dataset_without_copies_keeps_its_buckets(digits):
    assert LeakChecker().group_copies(digits) is digits


def test_copies_share_a_bucket_and_move_no_other_image(digits):
    originals = digits.select(slice(None, None, 10))
    copies = [encode_dataset(originals, ENCODINGS[name]) for name in ("jpeg", "binarized", "inverted", "transposed")]
    dataset = concatenate_datasets(digits, *copies)
    grouped = LeakChecker().group_copies(dataset)
    assert len(set(grouped.groups)) == len(digits)
    assert (grouped.buckets[1000:].reshape(4, 100) == grouped.buckets[:1000:10]).all()
    single_indices = np.flatnonzero(np.arange(1000) % 10)
    assert np.array_equal(grouped.buckets[single_indices], dataset.buckets[single_indices])
    order = np.random.default_rng(0).permutation(len(dataset))
    assert np.array_equal(LeakChecker().group_copies(dataset.select(order)).buckets, grouped.buckets[order])


def test_a_second_check_is_read_from_the_cache(digits, tmp_path, monkeypatch):
    source, test_dataset = encode_dataset(digits, compress_jpeg), digits.select(TEST_MASK)
    LeakChecker(tmp_path).get_overlap_mask(source, test_dataset)
    LeakChecker(tmp_path).group_copies(source)
    assert LeakChecker(tmp_path).get_overlap_mask(source, digits.select(~TEST_MASK)).sum() == 600
    monkeypatch.delattr(checker, "find_matches")
    monkeypatch.delattr(checker, "compute_signatures")
    assert np.array_equal(LeakChecker(tmp_path).get_overlap_mask(source, test_dataset), TEST_MASK)
    assert LeakChecker(tmp_path).group_copies(source) is source


def test_images_of_one_rendered_pattern_are_no_copies_of_a_small_test_set():
    rng = np.random.default_rng(0)
    patterns = rng.integers(2, size=(10, 7, 7, 1)).repeat(4, axis=1).repeat(4, axis=2)
    pixels = (200 * patterns[np.arange(330) % 10] + rng.integers(40, size=(330, 28, 28, 1))).astype(np.uint8)
    dataset = ImageDataset(pixels, np.arange(330))

    assert not LeakChecker().get_overlap_mask(dataset.select(slice(300)), dataset.select(slice(300, None))).any()
