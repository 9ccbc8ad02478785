"""Find the index and label columns that a pixel CSV's header does not name, by their values."""

import math
from collections.abc import Iterable
from enum import IntEnum
from statistics import mode

import numpy as np

from kaggle_digits.data.io.cells import normalize_signed_integer
from kaggle_digits.data.io.file_source import FileSource
from kaggle_digits.data.readers.column_names import is_pixel_name
from kaggle_digits.data.readers.csv_lines import parse_number
from kaggle_digits.data.readers.image_arrays import MIN_IMAGE_SIZE, is_square_image
from kaggle_digits.data.readers.labels import get_one_hot_mask
from kaggle_digits.errors import DigitsError
from kaggle_digits.utils.formatting import format_truncated_list

MAX_UNNAMED_COLUMN_COUNT = 2  # An index column and a label column.
MAX_ONE_HOT_COLUMN_COUNT = 200
# In a longer table, a first column of distinct values is an index and not the labels.
MAX_DISTINCT_LABEL_ROW_COUNT = 10
MAX_TYPICAL_LABEL = 99
MIN_TYPICAL_LABEL_FRACTION = 0.95
BACKGROUND_VALUES = ("0", "-1")
MIN_CORNER_BACKGROUND_FRACTION = 0.8
MIN_NEIGHBOR_BACKGROUND_FRACTION = 0.5


class _LabelLikelihood(IntEnum):
    """How likely a first or last column is to contain labels and not a corner pixel."""

    PIXEL_VALUES = 0  # Spread over 0..255 or 0..1.
    ALL_BACKGROUND = 1
    MOSTLY_BACKGROUND = 2  # As the adjacent column is.
    SMALL_INTEGERS = 3
    TEXT = 4


def find_one_hot_columns(rows: list[list[str]], columns: list[int], source: FileSource) -> list[int]:
    """Return the first or last `columns` if they are one-hot in all `rows` and the others make a square image.

    Raises:
        DigitsError: If both the first and the last columns qualify.
    """
    if not rows or is_square_image(len(columns)) or is_square_image(len(columns) - 1):
        return []
    if is_square_image(len(columns) - MAX_UNNAMED_COLUMN_COUNT) and _is_distinct([row[columns[0]] for row in rows]):
        return []
    values = np.array([[parse_number(row[column]) for column in columns] for row in rows], float)
    for image_size in range(math.isqrt(len(columns)), MIN_IMAGE_SIZE - 1, -1):
        class_count = len(columns) - image_size**2
        if class_count > MAX_ONE_HOT_COLUMN_COUNT:
            break
        ends = (slice(class_count), slice(-class_count, None))
        matches = [columns[end] for end in ends if get_one_hot_mask(values[:, end]).all()]
        if len(matches) > 1:
            raise DigitsError(
                f"{source} does not show whether its first or its last {class_count} columns contain one-hot labels. "
                "Replace them with one column named label."
            )
        if matches:
            return matches[0]
    return []


def classify_unnamed_columns(
    rows: Iterable[list[str]], columns: list[int], label_column: int | None, names: list[str], source: FileSource
) -> tuple[list[int], int | None]:
    """Return the pixel columns and the label column, after removing an index and a label that no header names.

    Args:
        rows: The cells of all rows. They are read only if `columns` do not make a square image.
        columns: The columns that may be pixels.
        label_column: The column that the header names as labels, if there is one.
        names: The header's cells. Empty if there is no header.
        source: Names the file in error messages.

    Raises:
        DigitsError: If no square image remains, or the label column is ambiguous.
    """
    extra_count = next(
        (count for count in range(MAX_UNNAMED_COLUMN_COUNT + 1) if is_square_image(len(columns) - count)), None
    )
    if extra_count is None:
        raise _create_non_square_error(columns, names, source)
    if extra_count == 0:
        return columns, label_column

    cells_by_column: dict[int, list[str]] = {column: [] for column in (*columns[:3], *columns[-2:])}
    for row in rows:
        for column, cells in cells_by_column.items():
            cells.append(row[column].strip(' "'))

    first_cells = cells_by_column[columns[0]]
    has_other_label_column = extra_count == MAX_UNNAMED_COLUMN_COUNT or label_column is not None
    if _is_distinct(first_cells) and (has_other_label_column or len(first_cells) > MAX_DISTINCT_LABEL_ROW_COUNT):
        columns = columns[1:]  # An index.
        extra_count -= 1
    if extra_count == 0:
        return columns, label_column
    if extra_count > 1 or label_column is not None:
        for column, cells in cells_by_column.items():
            if (
                column in columns
                and all(parse_number(cell) is None for cell in cells)
                and not any(map(is_pixel_name, names))
            ):
                raise DigitsError(
                    f"{source} has text in column {column + 1}, and another column that is not a pixel. "
                    "Name the column of labels label in a header row, or remove the other one."
                )
        raise _create_non_square_error(columns, names, source)

    other_columns = [column for column in columns if not (names and is_pixel_name(names[column]))]
    label_column = other_columns[0] if len(other_columns) == 1 else _select_label(columns, cells_by_column, source)
    return [column for column in columns if column != label_column], label_column


def _select_label(columns: list[int], cells_by_column: dict[int, list[str]], source: FileSource) -> int:
    """Return the first or the last of `columns`, whichever looks less like a corner pixel."""
    first_likelihood = _estimate_label_likelihood(cells_by_column[columns[0]], cells_by_column[columns[1]])
    last_likelihood = _estimate_label_likelihood(cells_by_column[columns[-1]], cells_by_column[columns[-2]])
    if first_likelihood == last_likelihood and first_likelihood != _LabelLikelihood.ALL_BACKGROUND:
        raise DigitsError(
            f"{source} does not show whether its first or its last column contains the labels. "
            "Add a header row that names that column label."
        )
    return columns[0] if first_likelihood >= last_likelihood else columns[-1]


def _estimate_label_likelihood(cells: list[str], adjacent_cells: list[str]) -> _LabelLikelihood:
    if all(parse_number(cell) is None for cell in cells):
        return _LabelLikelihood.TEXT
    integers = [normalize_signed_integer(cell) for cell in cells]
    adjacent_integers = [normalize_signed_integer(cell) for cell in adjacent_cells]
    background = max(BACKGROUND_VALUES, key=integers.count)
    # A light background on a small scale, such as 16 in an inverted table of 0..16, is in the range of labels.
    adjacent_mode = mode(adjacent_integers)
    if adjacent_mode and adjacent_mode == mode(integers) and abs(int(adjacent_mode)) <= MAX_TYPICAL_LABEL:
        background = adjacent_mode
    background_fraction = integers.count(background) / len(cells)
    adjacent_fraction = adjacent_integers.count(background) / len(cells)
    if background_fraction == 1:
        return _LabelLikelihood.ALL_BACKGROUND
    typical_label_count = sum(integer is not None and abs(int(integer)) <= MAX_TYPICAL_LABEL for integer in integers)
    if typical_label_count <= MIN_TYPICAL_LABEL_FRACTION * len(integers):
        return _LabelLikelihood.PIXEL_VALUES
    if background_fraction > MIN_CORNER_BACKGROUND_FRACTION and adjacent_fraction > MIN_NEIGHBOR_BACKGROUND_FRACTION:
        return _LabelLikelihood.MOSTLY_BACKGROUND
    return _LabelLikelihood.SMALL_INTEGERS


def _is_distinct(cells: list[str]) -> bool:
    return len(set(cells)) == len(cells)


def _create_non_square_error(columns: list[int], names: list[str], source: FileSource) -> DigitsError:
    other_names = [names[column] for column in columns if names and not is_pixel_name(names[column])]
    if other_names and is_square_image(len(columns) - len(other_names)):
        return DigitsError(
            f"{source} does not show which of the columns {format_truncated_list(other_names)} contains the labels. "
            "Name that column label, or remove the others."
        )
    return DigitsError(
        f"{source} has {len(columns)} columns of pixels, which do not make a square image such as 28x28. "
        "Remove other columns, or name them label and id in a header row."
    )
