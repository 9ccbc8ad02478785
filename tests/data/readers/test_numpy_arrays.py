import numpy as np
import pytest

from kaggle_digits import DigitsError

LAYOUTS = {
    "channels last": lambda pixels: pixels,
    "channels first": lambda pixels: np.moveaxis(pixels, -1, 1),
    "rows of floats": lambda pixels: pixels.reshape(len(pixels), -1) / 255,
    "fortran order": lambda pixels: np.asfortranarray(pixels[..., 0].astype(">i8")),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_npy_images_are_read_with_their_label_file(workspace, tmp_path, small_dataset, layout):
    np.save(tmp_path / "X_train.npy", LAYOUTS[layout](small_dataset.pixels))
    np.save(tmp_path / "y_train.npy", np.eye(10)[small_dataset.labels])
    np.save(tmp_path / "y_test.npy", small_dataset.labels[::-1])
    assert workspace.load_dataset(tmp_path / "X_train.npy").digest == small_dataset.digest


def test_each_split_of_an_npz_is_read(workspace, tmp_path, small_dataset, package_directory):
    images, labels = small_dataset.pixels[..., 0], small_dataset.labels
    path = tmp_path / "keras/mnist.npz"
    path.parent.mkdir()
    np.savez_compressed(path, x_train=images, y_train=labels, x_test=images[:2], y_test=["cat", "dog"])
    for source in (path, package_directory(path.parent)):
        assert workspace.load_dataset(source, "train").digest == small_dataset.digest
        assert workspace.load_dataset(source, "test").classes == ("cat", "dog")


def test_unnamed_arrays_are_paired_in_one_file_or_in_two(workspace, tmp_path, small_dataset):
    np.savez(tmp_path / "both.npz", small_dataset.pixels, small_dataset.labels)
    np.savez(tmp_path / "kmnist-train-imgs.npz", small_dataset.pixels)
    np.savez(tmp_path / "kmnist-train-labels.npz", small_dataset.labels)
    for name in ("both.npz", "kmnist-train-imgs.npz"):
        assert workspace.load_dataset(tmp_path / name).digest == small_dataset.digest


def test_a_corrupt_file_of_another_dataset_is_not_opened(workspace, tmp_path, small_dataset):
    np.savez(tmp_path / "digits.npz", images=small_dataset.pixels, labels=small_dataset.labels)
    (tmp_path / "other.npz").write_bytes(b"PK\3\4")
    assert workspace.load_dataset(tmp_path / "digits.npz").digest == small_dataset.digest


@pytest.mark.parametrize(
    ("arrays", "expected_message"),
    [
        ({"x": np.array([{}, {}])}, "pickled"),
        ({"x": np.ones((2, 8, 8)), "y": np.array([{}, {}])}, "pickled"),
        ({"x": np.ones((2, 785))}, r"shape \(2, 785\)"),
        ({"x": np.ones((2, 8, 8)), "y": np.ones(3)}, "2 images.*3 labels"),
        ({"a": np.ones((2, 8, 8)), "b": np.ones((2, 8, 8))}, "several tables.*a, b"),
        ({"y": np.ones(3)}, "no array of images"),
    ],
)
def test_an_invalid_npz_is_rejected(workspace, tmp_path, arrays, expected_message):
    np.savez(tmp_path / "arrays.npz", **arrays)
    with pytest.raises(DigitsError, match=expected_message):
        workspace.load_dataset(tmp_path / "arrays.npz")


@pytest.mark.parametrize(("image_count", "expected_message"), [(10**9, "exceeds the limit"), (10**6, "truncated")])
def test_the_declared_size_is_checked(workspace, tmp_path, image_count, expected_message):
    with (tmp_path / "images.npy").open("wb") as file:
        header = {"descr": "<f8", "fortran_order": False, "shape": (image_count, 28, 28)}
        np.lib.format.write_array_header_1_0(file, header)
    with pytest.raises(DigitsError, match=expected_message):
        workspace.load_dataset(tmp_path / "images.npy")
