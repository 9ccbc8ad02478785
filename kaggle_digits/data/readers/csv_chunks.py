"""Parse consecutive lines of a pixel CSV into numbers."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from kaggle_digits.data.io.cells import describe_invalid_cell
from kaggle_digits.data.io.file_source import FileSource
from kaggle_digits.data.readers.csv_lines import NumberedLine, parse_number, split_cells
from kaggle_digits.data.readers.csv_schema import CsvSchema
from kaggle_digits.errors import DigitsError

MAX_PARSED_VALUE = np.iinfo(np.int32).max


@dataclass(frozen=True, eq=False)
class ParsedChunk:
    pixel_values: np.ndarray  # Shape (line_count, pixel_count). Neither scaled nor checked for range.
    other_cells: dict[int, list[str]]  # The cells of each column that is not a pixel.


def parse_chunk(lines: list[NumberedLine], schema: CsvSchema, source: FileSource) -> ParsedChunk:
    """Parse data rows.

    Args:
        lines: At least one data row.
        schema: The file's schema.
        source: Names the file in error messages.

    Raises:
        DigitsError: If a row has the wrong number of cells, or a pixel is not a number.
    """
    return _parse_short_integers(lines, schema) or _parse_with_loadtxt(lines, schema, source)


def _parse_short_integers(lines: list[NumberedLine], schema: CsvSchema) -> ParsedChunk | None:
    """The vectorized fast path for Kaggle's files. Return None unless every cell consists of one to three digits."""
    column_count = schema.column_count
    # Three newlines of padding give the first cell the same context as the others.
    text = np.frombuffer("\n".join(["\n\n", *(line for _, line in lines), ""]).encode(), np.uint8)
    digits = text - np.uint8(ord("0"))
    is_digit = digits < 10
    # Aligned views of `text`: each character, and the four that precede it. Where the character ends a cell, those are
    # the cell's decimal places.
    current = slice(4, None)
    ones = slice(3, -1)
    tens = slice(2, -2)
    hundreds = slice(1, -3)
    thousands = slice(0, -4)

    cell_ends = np.flatnonzero(~is_digit[current])
    if len(cell_ends) != len(lines) * column_count:
        return None
    has_expected_delimiters = np.count_nonzero(text == ord(schema.delimiter)) == len(lines) * (column_count - 1)
    has_complete_rows = (text[current][cell_ends[column_count - 1 :: column_count]] == ord("\n")).all()
    has_empty_cell = not is_digit[ones][0] or not (is_digit[ones] | is_digit[current]).all()
    has_long_cell = (is_digit[ones] & is_digit[tens] & is_digit[hundreds] & is_digit[thousands]).any()
    if not has_expected_delimiters or not has_complete_rows or has_empty_cell or has_long_cell:
        return None

    digits *= is_digit
    # Before a one-digit cell, the hundreds place belongs to the previous cell, so `is_digit[tens]` masks it.
    numbers = digits[ones] + digits[tens] * np.uint8(10) + digits[hundreds] * is_digit[tens] * np.uint16(100)
    table = numbers.take(cell_ends).reshape(len(lines), column_count)

    pixel_columns = schema.pixel_columns
    if pixel_columns == list(range(pixel_columns[0], pixel_columns[-1] + 1)):
        pixel_values = table[:, pixel_columns[0] : pixel_columns[-1] + 1]  # A slice avoids a copy.
    else:
        pixel_values = table[:, pixel_columns]
    other_columns = set(range(column_count)) - set(pixel_columns)
    other_cells = {column: list(map(str, table[:, column].tolist())) for column in other_columns}
    return ParsedChunk(pixel_values, other_cells)


def _parse_with_loadtxt(lines: list[NumberedLine], schema: CsvSchema, source: FileSource) -> ParsedChunk:
    texts = [line for _, line in lines]
    if schema.delimiter != ",":
        texts = [text.replace(",", ".") for text in texts]  # Decimal commas.
    has_floats = any("." in text or "e" in text or "E" in text for text in texts)
    fields = _list_dtype_fields(schema, pixel_dtype="f4" if has_floats else "i4")
    try:
        table = np.loadtxt(texts, fields, comments=None, delimiter=schema.delimiter, quotechar='"', ndmin=1)
        if len(table) != len(texts):
            raise ValueError("a quotation mark is not closed")
    except ValueError as error:
        first_line_number, _ = lines[0]
        description = next(_describe_row_errors(lines, schema), f"after line {first_line_number}: {error}")
        raise DigitsError(f"{source}, {description}.") from None

    pixel_values = np.hstack([table[name] for name, _, shape in fields if shape])
    columns_in_file_order = sorted(schema.pixel_columns)
    if schema.pixel_columns != columns_in_file_order:
        pixel_values = pixel_values[:, np.searchsorted(columns_in_file_order, schema.pixel_columns)]
    other_cells = {int(name): [cell.strip() for cell in table[name]] for name, _, shape in fields if not shape}
    return ParsedChunk(pixel_values, other_cells)


def _list_dtype_fields(schema: CsvSchema, pixel_dtype: str) -> list[tuple[str, str, tuple[int, ...]]]:
    """Return a structured dtype: one array field for adjacent pixel columns, and a scalar field for any other."""
    fields: list[tuple[str, str, tuple[int, ...]]] = []
    for is_pixel, group in groupby(range(schema.column_count), set(schema.pixel_columns).__contains__):
        columns = list(group)
        if is_pixel:
            fields.append((str(columns[0]), pixel_dtype, (len(columns),)))
        else:
            fields.extend((str(column), "O", ()) for column in columns)
    return fields


def _describe_row_errors(lines: list[NumberedLine], schema: CsvSchema) -> Iterator[str]:
    """Yield a message for each row of the wrong length and each invalid pixel."""
    for line_number, line in lines:
        cells = split_cells(line, schema.delimiter)
        if len(cells) != schema.column_count:
            column_number = min(len(cells), schema.column_count) + 1
            yield (
                f"line {line_number}, column {column_number}: "
                f"the row has {len(cells)} cells, where {schema.column_count} are expected"
            )
            continue
        for column in schema.pixel_columns:
            if not _is_valid_pixel(cells[column], schema.delimiter):
                yield (
                    f"line {line_number}, {schema.describe_column(column)} {describe_invalid_cell(cells[column])}, "
                    "where a pixel value is expected"
                )


def _is_valid_pixel(cell: str, delimiter: str) -> bool:
    if delimiter in cell:
        return False
    value = parse_number(cell)
    return value is not None and abs(value) <= MAX_PARSED_VALUE
