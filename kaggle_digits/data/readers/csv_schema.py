"""Infer a pixel CSV's delimiter, header, image shape and the role of each column."""

import math
from contextlib import closing
from dataclasses import dataclass
from itertools import islice, pairwise
from statistics import mode

from kaggle_digits.data.io.file_source import FileSource
from kaggle_digits.data.readers.column_names import (
    classify_named_columns,
    infer_one_hot_classes,
    infer_shape_from_names,
    is_pixel_name,
    sort_pixel_columns,
)
from kaggle_digits.data.readers.csv_dialect import SAMPLE_LINE_COUNT, CsvDialect, detect_dialect
from kaggle_digits.data.readers.csv_lines import MIN_DELIMITER_COUNT, is_mostly_numeric, parse_number, split_cells
from kaggle_digits.data.readers.image_arrays import check_image_size, is_square_image
from kaggle_digits.data.readers.unnamed_columns import (
    MAX_UNNAMED_COLUMN_COUNT,
    classify_unnamed_columns,
    find_one_hot_columns,
)
from kaggle_digits.errors import DigitsError


@dataclass(frozen=True)
class CsvSchema:
    """The structure of a pixel CSV. Columns are given by their indices.

    Attributes:
        dialect: How the cells are separated.
        skipped_line_count: How many lines of `dialect.read_lines` precede the data.
        column_names: The header's cells. Empty if there is no header.
        column_count: The number of cells in each row.
        pixel_columns: The pixel columns, in the row-major order of an image.
        shape: The height, width and channel count of an image.
        label_column: The column of labels, if there is one.
        id_column: The column that the header names as ids, if there is one.
        class_by_one_hot_column: The class name of each column of one-hot labels, if there are any.
    """

    dialect: CsvDialect
    skipped_line_count: int
    column_names: list[str]
    column_count: int
    pixel_columns: list[int]
    shape: tuple[int, int, int]
    label_column: int | None
    id_column: int | None
    class_by_one_hot_column: dict[int, str]

    @property
    def delimiter(self) -> str:
        return self.dialect.delimiter

    def describe_column(self, column: int) -> str:
        """Return text such as `column 6 (pixel4)` for the index `column`."""
        if self.column_names:
            return f"column {column + 1} ({self.column_names[column]})"
        return f"column {column + 1}"


def infer_schema(source: FileSource) -> CsvSchema:
    """Return the schema of `source`. Only an unnamed label or index column makes it read past the first lines.

    Raises:
        DigitsError: If `source` is not a pixel CSV, or its label column is ambiguous.
    """
    dialect = detect_dialect(source)
    with closing(dialect.read_lines(source)) as lines:
        rows = [split_cells(line, dialect.delimiter) for _, line in islice(lines, SAMPLE_LINE_COUNT)]
    column_count = mode(len(row) for row in rows if len(row) >= MIN_DELIMITER_COUNT)
    names, skipped_line_count = _find_header(rows, column_count)
    if skipped_line_count == len(rows):
        raise DigitsError(f"{source} has no rows of pixels.")
    column_count = len(names) or column_count
    data_rows = [row for row in rows[skipped_line_count:] if len(row) == column_count]

    pixel_columns = _list_used_columns(names, data_rows, column_count)
    label_column = id_column = shape = None
    if names:
        pixel_columns, label_column, id_column = classify_named_columns(names, pixel_columns, source)
        pixel_columns = _exclude_blank_columns(names, data_rows, pixel_columns)
        if label_column is not None:
            pixel_columns = _exclude_text_columns(names, data_rows, pixel_columns)
        shape = infer_shape_from_names([names[column] for column in pixel_columns])
    one_hot_columns = []
    if shape is None and label_column is None:
        one_hot_columns = find_one_hot_columns(data_rows, pixel_columns, source)
        pixel_columns = [column for column in pixel_columns if column not in one_hot_columns]
    if shape is None:
        with closing(dialect.read_lines(source)) as lines:
            all_rows = (line.split(dialect.delimiter) for _, line in islice(lines, skipped_line_count, None))
            complete_rows = (row for row in all_rows if len(row) == column_count)
            pixel_columns, label_column = classify_unnamed_columns(
                complete_rows, pixel_columns, label_column, names, source
            )
        image_size = math.isqrt(len(pixel_columns))
        shape = (image_size, image_size, 1)
    check_image_size(shape, source)
    one_hot_classes = infer_one_hot_classes([names[column] if names else "" for column in one_hot_columns])
    return CsvSchema(
        dialect=dialect,
        skipped_line_count=skipped_line_count,
        column_names=names,
        column_count=column_count,
        pixel_columns=sort_pixel_columns(names, pixel_columns, channel_count=shape[2]) if names else pixel_columns,
        shape=shape,
        label_column=label_column,
        id_column=id_column,
        class_by_one_hot_column=dict(zip(one_hot_columns, one_hot_classes, strict=True)),
    )


def _find_header(rows: list[list[str]], column_count: int) -> tuple[list[str], int]:
    """Return the header's cells, or an empty list, and the index of the first data row. Title lines are skipped."""
    for index, row in enumerate(rows):
        if is_mostly_numeric(row):
            # A header may number its columns, apart from an index and a label at either end.
            is_header = _is_consecutive(row[MAX_UNNAMED_COLUMN_COUNT:-MAX_UNNAMED_COLUMN_COUNT])
            return (row, index + 1) if is_header else ([], index)
        if sum(map(bool, row)) > column_count / 2:
            return row, index + 1
    return [], len(rows)


def _is_consecutive(cells: list[str]) -> bool:
    numbers = [parse_number(cell) for cell in cells]
    return len(numbers) > 1 and all(left is not None and right == left + 1 for left, right in pairwise(numbers))


def _list_used_columns(names: list[str], data_rows: list[list[str]], column_count: int) -> list[int]:
    """Return all columns but the empty ones that trailing delimiters create."""
    columns = list(range(column_count))
    if data_rows:
        rows = [names, *data_rows] if names else data_rows
        while columns and not any(row[columns[-1]] for row in rows):
            columns.pop()
    return columns


def _exclude_blank_columns(names: list[str], data_rows: list[list[str]], columns: list[int]) -> list[int]:
    """Return `columns` without those that have a name but no values, such as a note in the header."""
    if not data_rows:
        return columns
    return [column for column in columns if any(row[column] for row in data_rows) or is_pixel_name(names[column])]


def _exclude_text_columns(names: list[str], data_rows: list[list[str]], columns: list[int]) -> list[int]:
    """Return `columns` without those that contain no number, such as a writer's name, if the rest make an image."""
    numeric_columns = [
        column
        for column in columns
        if is_pixel_name(names[column]) or any(parse_number(row[column]) is not None for row in data_rows)
    ]
    return numeric_columns if is_square_image(len(numeric_columns)) else columns
