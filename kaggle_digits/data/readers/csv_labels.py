"""Read the text file that contains the labels of a pixel CSV."""

import numpy as np

from kaggle_digits.data.io.cells import normalize_integer
from kaggle_digits.data.io.delimiters import detect_delimiter
from kaggle_digits.data.io.file_source import FileSource
from kaggle_digits.data.readers.column_names import is_label_name
from kaggle_digits.data.readers.csv_lines import parse_number, read_numbered_lines, split_cells
from kaggle_digits.data.readers.labels import decode_one_hot, get_one_hot_mask, parse_label_cells
from kaggle_digits.errors import DigitsError

SAMPLE_LINE_COUNT = 64


def read_label_csv(source: FileSource, image_ids: np.ndarray) -> list[str]:
    """Return the class names in a label file, in the order of the images.

    Args:
        source: A row for each image: a label, an id and a label, or one-hot columns. A header is optional.
        image_ids: The ids of the images.

    Raises:
        DigitsError: If a label is invalid, or the file's ids are not those of the images.
    """
    line_numbers, rows = _read_rows(source)
    if not rows:
        return []
    column_count = len(rows[-1])
    header_line_count = _count_header_lines(rows, len(image_ids))
    is_label_first = header_line_count > 0 and is_label_name(rows[header_line_count - 1][0])
    line_numbers, rows = line_numbers[header_line_count:], rows[header_line_count:]

    def describe_label(index: int) -> str:
        return f"{source}, line {line_numbers[index]}"

    for index, row in enumerate(rows):
        if len(row) != column_count:
            raise DigitsError(f"{describe_label(index)} has {len(row)} cells, where {column_count} are expected.")
    if column_count == 1 or not rows:
        return parse_label_cells([row[0] for row in rows], describe_label)
    numbers = np.array([list(map(parse_number, row)) for row in rows], float)
    if column_count > 2 or get_one_hot_mask(numbers).all():
        return list(map(str, decode_one_hot(numbers, describe_label).tolist()))
    label_column, id_column = (0, 1) if is_label_first else (1, 0)
    names = parse_label_cells([row[label_column] for row in rows], describe_label)
    return _sort_by_image_id(names, [row[id_column] for row in rows], image_ids, source)


def _read_rows(source: FileSource) -> tuple[list[int], list[list[str]]]:
    """Return the line numbers and the cells of the rows, without the empty cells of trailing delimiters."""
    numbered_lines = list(read_numbered_lines(source))
    lines = [line for _, line in numbered_lines]
    delimiter = detect_delimiter(lines[-SAMPLE_LINE_COUNT:]) or ","
    rows = [split_cells(line.rstrip(f"{delimiter} "), delimiter) for line in lines]
    return [line_number for line_number, _ in numbered_lines], rows


def _count_header_lines(rows: list[list[str]], image_count: int) -> int:
    """Return the number of `rows` up to and including the header, or 0 if there is none."""
    for index, row in enumerate(rows[:SAMPLE_LINE_COUNT]):
        if any(map(is_label_name, row)) and len(rows) > image_count >= len(rows) - index - 1:
            return index + 1
    if len(rows) <= image_count:
        return 0
    is_numeric = [parse_number(row[-1]) is not None for row in rows]
    if is_numeric[-1] and not is_numeric[0]:
        return is_numeric.index(True)
    is_pandas_header = rows[0] == ["", "0"]  # Of an unnamed column, saved with its index.
    return int(is_pandas_header)


def _sort_by_image_id(names: list[str], id_cells: list[str], image_ids: np.ndarray, source: FileSource) -> list[str]:
    """Return the class `names` in the order of `image_ids`, given each name's id in `id_cells`."""
    if len(names) != len(image_ids):
        return names  # The caller reports both counts.
    name_by_id = {normalize_integer(cell) or cell: name for cell, name in zip(id_cells, names, strict=True)}
    ids = [normalize_integer(image_id) or image_id for image_id in map(str, image_ids.tolist())]
    if name_by_id.keys() == set(ids):
        return [name_by_id[image_id] for image_id in ids]
    has_row_numbers = np.array_equal(image_ids, np.arange(1, len(ids) + 1))
    if has_row_numbers and list(name_by_id) == list(map(str, range(len(ids)))):  # A saved index, counted from 0.
        return names
    raise DigitsError(f"The ids in {source} are not those of the images. Give both files the same id column.")
