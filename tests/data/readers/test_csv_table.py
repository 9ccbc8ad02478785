import numpy as np
import pytest

from kaggle_digits import DigitsError
from kaggle_digits.data.readers.discovery import discover_source
from tests.support.pixel_tables import PIXEL_NAMES, format_csv

LABEL_FORMATTERS = {
    "no header": lambda labels: [[label] for label in labels],
    "header": lambda labels: [["answer"], *([label] for label in labels)],
    "saved index": lambda labels: [["", "0"], *enumerate(labels)],
    "reversed ids": lambda labels: [["id", "label"], *reversed(list(enumerate(labels, 1)))],
    "one-hot": lambda labels: np.eye(10)[labels],
}


@pytest.fixture
def image_path(tmp_path, csv_rows):
    """A CSV with neither a header nor labels, alone in its directory."""
    path = tmp_path / "arabic/csvTrainImages 40 x 784.csv"
    path.parent.mkdir()
    path.write_text(format_csv(row[1:] for row in csv_rows[1:]))
    return path


@pytest.mark.parametrize("layout", LABEL_FORMATTERS)
def test_labels_are_read_from_a_separate_file(workspace, image_path, small_dataset, layout):
    label_path = image_path.with_name("csvTrainLabel 40 x 1.csv")
    label_path.write_text(format_csv(LABEL_FORMATTERS[layout](small_dataset.labels.tolist())))
    assert workspace.load_dataset(image_path).digest == small_dataset.digest
    assert discover_source(image_path, "train").list_files() == {image_path, label_path}


def test_each_split_has_its_own_label_file(workspace, image_path, small_dataset, csv_rows, package_directory):
    image_path.with_name("csvTrainLabel.csv").write_text(format_csv(row[:1] for row in csv_rows[1:]))
    image_path.with_name("csvTestImages.csv").write_text(format_csv(row[1:] for row in csv_rows[-2:]))
    image_path.with_name("csvTestLabel.csv").write_text("7\n8\n")
    path = package_directory(image_path.parent)
    assert workspace.load_dataset(path, "train").digest == small_dataset.digest
    assert workspace.load_dataset(path, "test").classes == ("7", "8")


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [
        ("1\n" * 39, "40 images.*39 labels"),
        ("1\n" * 41, "40 images.*41 labels"),
        ("1\n2.5\n" * 20, "line 2 contains '2.5'"),
        (format_csv([number, 1] for number in range(100, 140)), "not those of the images"),
    ],
    ids=["too few", "too many", "fraction", "other ids"],
)
def test_a_label_file_that_does_not_match_is_rejected(workspace, image_path, content, expected_message):
    image_path.with_name("csvTrainLabel.csv").write_text(content)
    with pytest.raises(DigitsError, match=expected_message):
        workspace.load_dataset(image_path)


def test_only_a_file_that_is_named_as_emnist_is_transposed(workspace, tmp_path, small_dataset):
    transposed_pixels = small_dataset.pixels.swapaxes(1, 2)
    content = format_csv([PIXEL_NAMES, *transposed_pixels.reshape(len(small_dataset), -1)])
    for name, expected_pixels in (("emnist-mnist-test.csv", small_dataset.pixels), ("themnist.csv", transposed_pixels)):
        (tmp_path / name).write_text(content)
        assert np.array_equal(workspace.load_dataset(tmp_path / name).pixels, expected_pixels)


@pytest.mark.parametrize("header_suffix", ["", ","])
def test_packed_pixels_may_have_a_trailing_delimiter(workspace, tmp_path, small_dataset, csv_rows, header_suffix):
    lines = [f"{label},{' '.join(map(str, pixels))},Training," for label, *pixels in csv_rows[1:]]
    (tmp_path / "packed.csv").write_text("\n".join([f"emotion,pixels,Usage{header_suffix}", *lines]))
    assert workspace.load_dataset(tmp_path / "packed.csv").digest == small_dataset.digest


def test_the_error_names_the_columns_that_may_be_labels(workspace, tmp_path, csv_rows):
    rows = [["answer", "writer", *PIXEL_NAMES], *([label, "Ada", *pixels] for label, *pixels in csv_rows[1:])]
    (tmp_path / "writers.csv").write_text(format_csv(rows))
    with pytest.raises(DigitsError, match="which of the columns answer, writer contains the labels"):
        workspace.load_dataset(tmp_path / "writers.csv")


def test_signed_integer_labels_are_sorted_numerically(workspace, image_path):
    image_path.with_name("csvTrainLabel.csv").write_text("10\n-1\n2\n-2\n0\n" * 8)
    dataset = workspace.load_dataset(image_path)
    assert dataset.classes == ("-2", "-1", "0", "2", "10")
    assert dataset.labels[:5].tolist() == [4, 1, 3, 0, 2]


def test_a_text_column_is_ignored_only_beside_named_labels(workspace, tmp_path, small_dataset, csv_rows):
    rows = [[label, "Ada", *pixels] for label, *pixels in csv_rows[1:]]
    (tmp_path / "named.csv").write_text(format_csv([["label", "writer", *range(784)], *rows]))
    assert workspace.load_dataset(tmp_path / "named.csv").digest == small_dataset.digest
    (tmp_path / "unnamed.csv").write_text(format_csv(rows))
    with pytest.raises(DigitsError, match="has text in column 2"):
        workspace.load_dataset(tmp_path / "unnamed.csv")


def test_a_light_background_on_a_small_scale_is_not_a_label(workspace, tmp_path, small_dataset):
    images = 16 - small_dataset.pixels.reshape(len(small_dataset), -1) // 16
    (tmp_path / "inverted.csv").write_text(format_csv(np.column_stack([small_dataset.labels, images])))
    assert np.array_equal(workspace.load_dataset(tmp_path / "inverted.csv").labels, small_dataset.labels)
