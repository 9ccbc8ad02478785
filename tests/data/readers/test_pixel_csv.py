import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from kaggle_digits import DigitsError
from kaggle_digits.data.dataset import ImageDataset
from kaggle_digits.data.io.file_source import FileSource
from kaggle_digits.data.readers.pixel_csv import read_pixel_csv, write_pixel_csv
from kaggle_digits.submission.template import SubmissionTemplate, render_predictions
from tests.support.pixel_tables import PIXEL_NAMES, format_csv, write_and_read_csv


def test_an_unlabeled_table_keeps_its_ids(tmp_path, small_dataset, csv_rows):
    data_rows = [[f"img {number}", *row[1:]] for number, row in enumerate(csv_rows[1:], 1)]
    dataset = write_and_read_csv(tmp_path, format_csv([["Id", *PIXEL_NAMES], *data_rows]))
    assert dataset.labels is None
    assert dataset.ids[2] == "img 3"
    assert np.array_equal(dataset.pixels, small_dataset.pixels)


@pytest.mark.parametrize("column_name", ["id", ""])
def test_shuffled_test_images_keep_their_submission_rows(tmp_path, csv_rows, column_name):
    data_rows = [[index, *csv_rows[1 + index][1:]] for index in (2, 0, 1)]
    dataset = write_and_read_csv(tmp_path, format_csv([[column_name, *PIXEL_NAMES], *data_rows]))
    submission = render_predictions(dataset.ids, ["c", "a", "b"], SubmissionTemplate(("1", "2", "3")))
    assert submission.split()[1:] == ["1,a", "2,b", "3,c"]


@pytest.mark.parametrize("cell", ["", "?", "2.5", "-1.5"])
def test_an_invalid_label_is_rejected_with_its_line_and_column(tmp_path, csv_rows, cell):
    csv_rows[3][0] = cell
    with pytest.raises(DigitsError, match=r"line 4, column 1 \(label\)"):
        write_and_read_csv(tmp_path, format_csv(csv_rows))


def test_the_pixel_scale_is_inferred_from_the_whole_file(tmp_path):
    rows_of_ones = [[1] * 784] * 2000  # Several chunks.
    dataset = write_and_read_csv(tmp_path, format_csv([*rows_of_ones, [2] * 784]))
    assert dataset.pixels[[0, -1], 0, 0, 0].tolist() == [1, 2]
    with pytest.raises(DigitsError, match=r"two scales.*line 2002"):
        write_and_read_csv(tmp_path, format_csv([[0.5] * 784, *rows_of_ones, [2] * 784]))


@given(arrays(np.uint8, st.tuples(st.integers(1, 12), st.integers(4, 6), st.integers(4, 6), st.sampled_from([1, 3]))))
def test_any_dataset_round_trips(tmp_path_factory, pixels):
    pixels[0, 2, 2] = 200  # A file with no value above 1 would be scaled.
    classes = ('a, "b"', "c")[: len(pixels)]
    expected = ImageDataset(pixels, np.arange(len(pixels)), classes, np.arange(len(pixels)) % 2)
    path = tmp_path_factory.mktemp("round_trip") / "table.csv"
    write_pixel_csv(path, expected)
    actual = read_pixel_csv(FileSource(path))
    assert actual.digest == expected.digest
    assert actual.shape == expected.shape


@pytest.mark.parametrize("first_row", [0, 1], ids=["header", "no header"])
def test_a_negative_label_is_a_class(tmp_path, csv_rows, first_row):
    csv_rows[3][0] = -1
    dataset = write_and_read_csv(tmp_path, format_csv(csv_rows[first_row:]))
    assert dataset.classes == ("-1", *"0123456789")
    assert dataset.labels[2] == 0


def test_a_table_whose_labels_are_all_minus_one_is_unlabeled(tmp_path, csv_rows):
    rows = [csv_rows[0]] + [[-1, *row[1:]] for row in csv_rows[1:]]
    assert write_and_read_csv(tmp_path, format_csv(rows)).labels is None


def test_a_row_that_is_not_one_hot_is_rejected_with_its_line(tmp_path):
    rows = [[200] * 16 + [0, 1, 0]] * 100 + [[200] * 16 + [1, 1, 0]]
    with pytest.raises(DigitsError, match="line 101: the 3 label columns are not one-hot"):
        write_and_read_csv(tmp_path, format_csv(rows))
