import gzip

import numpy as np
import pytest

from kaggle_digits import DigitsError
from kaggle_digits.training.job import TrainingJob
from kaggle_digits.training.options import TrainingOptions
from tests.support.image_files import encode_idx

THREE_IMAGES = encode_idx(np.ones((3, 8, 8)))


@pytest.mark.parametrize("compress", [bytes, gzip.compress])
@pytest.mark.parametrize(
    "name_format", ["train-{}-idx{}-ubyte", "train-{}.idx{}-ubyte", "train-{}-idx{}-ubyte.gz", "{}.bin"]
)
def test_idx_is_detected_by_content_and_read_with_its_labels(workspace, tmp_path, small_dataset, name_format, compress):
    image_path = tmp_path / name_format.format("images", 3)
    image_path.write_bytes(compress(encode_idx(small_dataset.pixels[..., 0])))
    (tmp_path / name_format.format("labels", 1)).write_bytes(compress(encode_idx(small_dataset.labels)))
    (tmp_path / "t10k-labels-idx1-ubyte").write_bytes(encode_idx(small_dataset.labels[::-1]))
    assert workspace.load_dataset(image_path).digest == small_dataset.digest


def test_the_labels_of_another_split_are_not_used(workspace, tmp_path, small_dataset):
    (tmp_path / "train-images-idx3-ubyte").write_bytes(encode_idx(small_dataset.pixels[..., 0]))
    (tmp_path / "train-labels-idx1-ubyte").write_bytes(encode_idx(small_dataset.labels))
    (tmp_path / "test-images-idx3-ubyte").write_bytes(encode_idx(small_dataset.pixels[::-1, ..., 0]))
    assert workspace.load_dataset(tmp_path / "test-images-idx3-ubyte").labels is None


@pytest.mark.parametrize(
    ("image_content", "label_content", "expected_message"),
    [
        pytest.param(THREE_IMAGES[:-1], b"", "declares 192 bytes.*truncated", id="short data"),
        pytest.param(THREE_IMAGES + b"\0", b"", "contains more", id="extra data"),
        pytest.param(THREE_IMAGES[:9], b"", "truncated inside its header", id="short header"),
        pytest.param(THREE_IMAGES, encode_idx(np.ones(4)), "3 images.*4 labels", id="extra label"),
        pytest.param(THREE_IMAGES, b"", "no IDX file of labels", id="no labels"),
        pytest.param(encode_idx(np.ones(3)), b"", "contains labels", id="label file"),
        pytest.param(encode_idx(np.ones((0, 8, 8))), b"", "contains no images", id="empty"),
    ],
)
def test_an_invalid_idx_file_is_rejected(workspace, tmp_path, image_content, label_content, expected_message):
    (tmp_path / "images-idx3-ubyte").write_bytes(image_content)
    (tmp_path / "labels-idx1-ubyte").write_bytes(label_content)
    with pytest.raises(DigitsError, match=expected_message):
        TrainingJob.from_options(workspace, TrainingOptions(data=tmp_path / "images-idx3-ubyte"))


def test_qmnist_labels_are_in_the_first_column(workspace, tmp_path, small_dataset):
    labels = np.pad(small_dataset.labels[:, np.newaxis], [(0, 0), (0, 7)], constant_values=2100)
    (tmp_path / "qmnist-train-images-idx3-ubyte").write_bytes(encode_idx(small_dataset.pixels[..., 0]))
    (tmp_path / "qmnist-train-labels-idx2-int").write_bytes(encode_idx(labels, ">i4"))
    assert workspace.load_dataset(tmp_path).digest == small_dataset.digest


def test_floats_are_rescaled(workspace, tmp_path, small_dataset):
    (tmp_path / "images-idx3").write_bytes(encode_idx(small_dataset.pixels[..., 0] / 255, ">f4"))
    assert np.array_equal(workspace.load_dataset(tmp_path).pixels, small_dataset.pixels)


def test_emnist_is_read_upright(workspace, tmp_path, small_dataset):
    transposed_images = small_dataset.pixels[..., 0].swapaxes(1, 2)
    (tmp_path / "emnist-digits-test-images-idx3-ubyte").write_bytes(encode_idx(transposed_images))
    (tmp_path / "emnist-digits-test-labels-idx1-ubyte").write_bytes(encode_idx(small_dataset.labels))
    assert workspace.load_dataset(tmp_path).digest == small_dataset.digest
