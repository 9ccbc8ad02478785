"""Split a pixel CSV into lines and cells."""

import csv
import re
from collections.abc import Generator

from kaggle_digits.data.io.delimiters import DELIMITERS
from kaggle_digits.data.io.file_source import FileSource
from kaggle_digits.data.readers.image_arrays import MIN_IMAGE_SIZE
from kaggle_digits.errors import DigitsError

MIN_DELIMITER_COUNT = MIN_IMAGE_SIZE**2 - 1  # In the row of the smallest image.
MAX_LINE_LENGTH = 2**21
COMMENT_PREFIX = "# "
EMPTY_LINE_CHARACTERS = DELIMITERS + ' "\n\x1a'  # The last is the end-of-file character of DOS.
NumberedLine = tuple[int, str]  # The line number, counted from 1, and the text.


def read_numbered_lines(source: FileSource) -> Generator[NumberedLine, None, None]:
    """Yield the lines of `source` that are neither empty nor comments.

    Raises:
        DigitsError: If a line reaches `MAX_LINE_LENGTH`.
    """
    with source.open_text() as file:
        for line_number, line in enumerate(iter(lambda: file.readline(MAX_LINE_LENGTH), ""), 1):
            if len(line) == MAX_LINE_LENGTH:
                raise DigitsError(
                    f"{source}, line {line_number}: longer than the limit of {MAX_LINE_LENGTH:,} characters."
                )
            # A line with many delimiters is not a comment: `numpy.savetxt` writes the header with the same prefix.
            is_comment = line.startswith(COMMENT_PREFIX) and max(map(line.count, DELIMITERS)) < MIN_DELIMITER_COUNT
            if line.strip(EMPTY_LINE_CHARACTERS) and not is_comment:
                yield line_number, line.removeprefix(COMMENT_PREFIX).rstrip("\n")


def split_cells(line: str, delimiter: str) -> list[str]:
    """Split `line` at `delimiter`, and remove the quotation marks and whitespace around each cell."""
    try:
        cells = next(csv.reader([line], delimiter=delimiter)) if '"' in line else line.split(delimiter)
    except csv.Error:  # A quoted cell exceeds `csv.field_size_limit`.
        cells = [line]
    return [cell.strip() for cell in cells]


def parse_number(cell: str) -> float | None:
    """Return the value of `cell`, which may have a decimal comma, or None if it is not a number."""
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return None


def is_mostly_numeric(row: list[str]) -> bool:
    """Return whether most cells of `row` are numbers, which those of a header or a title are not."""
    return len(row) > 2 and sum(parse_number(cell) is not None for cell in row) > len(row) / 2


def quote_cell(cell: str) -> str:
    """Quote `cell` if it contains a quotation mark or any character that a reader may detect as the delimiter."""
    if re.search(r'[,;"|\t]', cell):
        return '"' + cell.replace('"', '""') + '"'
    return cell
