import numpy as np
import pytest

from kaggle_digits import DigitsError
from kaggle_digits.competition.practice.local_competition import get_bundled_digits_path
from kaggle_digits.data.io.file_source import FileSource
from kaggle_digits.data.readers.pixel_csv import read_pixel_csv
from tests.support.pixel_tables import PIXEL_NAMES, format_csv, write_and_read_csv

COORDINATE_NAMES = [f"{row + 1}x{column + 1}" for row, column in np.ndindex(28, 28)]
LEXICOGRAPHIC_COLUMNS = [0] + [1 + PIXEL_NAMES.index(name) for name in sorted(PIXEL_NAMES)]


def format_pixels(rows, format_pixel):
    header, *data_rows = rows
    return [header] + [[label, *map(format_pixel, pixels)] for label, *pixels in data_rows]


def prepend_column(rows, name, first_value):
    header, *data_rows = rows
    return [[name, *header]] + [[value, *row] for value, row in enumerate(data_rows, first_value)]


def pack_pixels(rows, format_pixels):
    return [[label, format_pixels(pixels), "Training"] for label, *pixels in rows[1:]]


def join_with_spaces(cells):
    return " ".join(map(str, cells))


def encode_one_hot(label):
    return [int(label == digit) for digit in range(10)]


FORMATTERS = {
    "space-separated": lambda rows: format_csv(rows, " "),
    "aligned, no header": lambda rows: format_csv(([f"{cell:4}" for cell in row] for row in rows[1:]), " ", " \n"),
    "-1..1": lambda rows: format_csv(format_pixels(rows, lambda value: round(value / 127.5 - 1, 3))[1:], " "),
    "packed": lambda rows: format_csv([["emotion", "pixels", "Usage"], *pack_pixels(rows, join_with_spaces)]),
    "packed list": lambda rows: format_csv([["y", "image", "note"], *pack_pixels(rows, lambda cells: f'"{cells}"')]),
    "packed, no header": lambda rows: format_csv(row[:2] for row in pack_pixels(rows, join_with_spaces)),
    "one-hot last": lambda rows: format_csv((pixels + encode_one_hot(label) for label, *pixels in rows[1:]), " "),
    "one-hot first, named": lambda rows: format_csv(
        [[f"label_{digit}" for digit in reversed(range(10))] + PIXEL_NAMES]
        + [encode_one_hot(label)[::-1] + pixels for label, *pixels in rows[1:]]
    ),
    "a note in the header": lambda rows: format_csv(
        [[*PIXEL_NAMES, "actual_digit", "from a course"]] + [[*pixels, label, ""] for label, *pixels in rows[1:]]
    ),
    "crlf and bom": lambda rows: "\ufeff" + format_csv(rows, line_end="\r\n"),
    "cr": lambda rows: format_csv(rows, line_end="\r"),
    "no header": lambda rows: format_csv(rows[1:]),
    "label last": lambda rows: format_csv([*row[1:], row[0]] for row in rows),
    "label last, no header": lambda rows: format_csv([*row[1:], row[0]] for row in rows[1:]),
    "Label": lambda rows: format_csv(rows).replace("label", "Label"),
    "index": lambda rows: format_csv(prepend_column(rows, "", 0)),
    "index, no header": lambda rows: format_csv(prepend_column(rows, "", 0)[1:]),
    "id": lambda rows: format_csv(prepend_column(rows, "id", 1)),
    "a column of notes": lambda rows: format_csv([[*rows[0], "notes"]] + [[*row, "fine"] for row in rows[1:]]),
    "header as a comment": lambda rows: "# " + format_csv(prepend_column(rows, "id", 1)),
    "1x1": lambda rows: format_csv([["label", *COORDINATE_NAMES], *rows[1:]]),
    "numbered header": lambda rows: format_csv([range(785), *rows[1:]]),
    "lexicographic order": lambda rows: format_csv([row[column] for column in LEXICOGRAPHIC_COLUMNS] for row in rows),
    "semicolons": lambda rows: format_csv(rows, ";"),
    "tabs": lambda rows: format_csv(rows, "\t"),
    "spaces": lambda rows: format_csv(rows, ", "),
    "quoted": lambda rows: format_csv([f'"{cell}"' for cell in row] for row in rows),
    "title": lambda rows: "My digits, 2026\n\n" + format_csv(rows),
    "padded title": lambda rows: "My digits" + "," * 784 + "\n" + format_csv(rows),
    "empty rows": lambda rows: format_csv([*rows[:3], [], [""] * 785, *rows[3:], []]),
    "trailing commas": lambda rows: format_csv(rows, line_end=",\n"),
    "255.0": lambda rows: format_csv(rows[:1] + [map(float, row) for row in rows[1:]]),
    "exponents": lambda rows: format_csv([f"{cell:.6e}" for cell in row] for row in rows[1:]),
    "0..1": lambda rows: format_csv(format_pixels(rows, lambda value: round(value / 255, 4))),
    "0..1, decimal commas": lambda rows: format_csv(
        format_pixels(rows, lambda value: f"{value / 255:.4f}".replace(".", ",")), ";"
    ),
}


@pytest.mark.parametrize("variant", FORMATTERS)
def test_each_csv_variant_gives_the_same_dataset(tmp_path, small_dataset, csv_rows, variant):
    dataset = write_and_read_csv(tmp_path, FORMATTERS[variant](csv_rows))
    assert dataset.pixels.dtype == np.uint8
    assert dataset.digest == small_dataset.digest
    assert dataset.ids.tolist() == list(range(1, len(small_dataset) + 1))


def test_an_unnamed_label_column_is_found_in_a_file_sorted_by_class():
    dataset = read_pixel_csv(FileSource(get_bundled_digits_path()))
    assert np.bincount(dataset.labels).tolist() == [500] * 10


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [
        pytest.param("ImageId,Label\n1,0\n", "not a table of pixels", id="submission"),
        pytest.param("", "is empty", id="no content"),
        pytest.param(format_csv([[1, 0, 0] + [9] * 13 + [0, 0, 1]] * 3), "first or its last 3", id="ambiguous one-hot"),
        pytest.param(f"label,pixels\n1,{'0 ' * 16}\n2,{'0 ' * 17}\n3,{'0 ' * 16}", "line 3", id="long packed cell"),
        pytest.param(format_csv([PIXEL_NAMES]), "no rows", id="header only"),
        pytest.param(format_csv([[0] * 790] * 3), "square", id="790 columns"),
        pytest.param(format_csv([[3] + [0] * 783 + [5]] * 3), "first or its last column", id="ambiguous label"),
        pytest.param("0," * 2**21, "limit", id="long line"),
    ],
)
def test_a_table_that_is_not_a_pixel_csv_is_rejected(tmp_path, content, expected_message):
    with pytest.raises(DigitsError, match=expected_message):
        write_and_read_csv(tmp_path, content)


def test_a_corner_pixel_on_a_small_scale_is_not_taken_for_the_label(tmp_path):
    rows = [[number % 10, *[0, 16] * 7, 0, 3 if number == 5 else 0] for number in range(20)]
    assert write_and_read_csv(tmp_path, format_csv(rows)).labels.tolist() == list(range(10)) * 2
