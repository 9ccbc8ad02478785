"""Detect how a pixel CSV separates its cells, and rewrite its lines with one delimiter between all of them."""

import re
from abc import ABC, abstractmethod
from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass
from itertools import islice

from kaggle_digits.data.io.delimiters import detect_delimiter
from kaggle_digits.data.io.file_source import FileSource
from kaggle_digits.data.readers.csv_lines import (
    MIN_DELIMITER_COUNT,
    NumberedLine,
    is_mostly_numeric,
    quote_cell,
    read_numbered_lines,
    split_cells,
)
from kaggle_digits.errors import DigitsError

SAMPLE_LINE_COUNT = 64
MAX_EXAMPLE_LENGTH = 40
PACKED_PUNCTUATION = str.maketrans("[],", "   ")


@dataclass(frozen=True)
class CsvDialect:
    """A file whose cells are separated by `delimiter`. Subclasses convert other layouts to this one."""

    delimiter: str

    def read_lines(self, source: FileSource) -> Generator[NumberedLine, None, None]:
        """Yield the lines of `source` that are neither empty nor comments, with `delimiter` between their cells."""
        return read_numbered_lines(source)


class _ConvertingDialect(CsvDialect, ABC):
    """A file whose lines must be rewritten to have `delimiter` between all cells."""

    def read_lines(self, source: FileSource) -> Generator[NumberedLine, None, None]:
        with closing(read_numbered_lines(source)) as numbered_lines:
            for line_number, line in numbered_lines:
                yield line_number, self._convert_line(line)

    @abstractmethod
    def _convert_line(self, line: str) -> str: ...


class _SpaceDialect(_ConvertingDialect):
    """A file whose cells are separated by one or more spaces, as USPS and Semeion are."""

    def _convert_line(self, line: str) -> str:
        if '"' not in line:
            return self.delimiter.join(line.split())
        return self.delimiter.join(re.findall(r'(?:"[^"]*"|\S)+', line))


@dataclass(frozen=True)
class _PackedDialect(_ConvertingDialect):
    """A file with all `pixel_count` pixels of an image in the cell at `packed_column`, as FER2013 is."""

    packed_column: int
    pixel_count: int
    column_count: int  # Before unpacking, and without the empty cells of trailing delimiters.

    def _convert_line(self, line: str) -> str:
        cells = split_cells(line, self.delimiter)
        if len(cells) <= self.packed_column:
            return line
        if not any(cells[self.column_count :]):
            cells = cells[: self.column_count]
        pixels = _unpack_cell(cells[self.packed_column])
        is_header = len(pixels) < MIN_DELIMITER_COUNT and any(map(str.isalpha, "".join(pixels)))
        if is_header and all(cells[1:]):  # A title has empty cells, or no others.
            pixels = [f"pixel{index}" for index in range(self.pixel_count)]
        preceding_cells = map(quote_cell, cells[: self.packed_column])
        following_cells = map(quote_cell, cells[self.packed_column + 1 :])
        return self.delimiter.join([*preceding_cells, *pixels, *following_cells])


def detect_dialect(source: FileSource) -> CsvDialect:
    """Return the dialect of `source`, according to its first lines.

    Raises:
        DigitsError: If no line has enough cells or numbers for an image.
    """
    with closing(read_numbered_lines(source)) as numbered_lines:
        lines = [line for _, line in islice(numbered_lines, SAMPLE_LINE_COUNT)]
    if not lines:
        raise DigitsError(f"{source} is empty.")
    delimiter = detect_delimiter(lines, min_count=MIN_DELIMITER_COUNT)
    # Delimiters inside quotation marks do not separate cells.
    if delimiter and any(len(split_cells(line, delimiter)) >= MIN_DELIMITER_COUNT for line in lines):
        return CsvDialect(delimiter)
    for line in lines:
        if dialect := _detect_dialect_of_row(line, lines):
            return dialect
    raise DigitsError(
        f"{source} is not a table of pixels, which has a row for each image and a column for each pixel. "
        f"It starts with {lines[0][:MAX_EXAMPLE_LENGTH].strip()!r}."
    )


def _detect_dialect_of_row(line: str, sample_lines: list[str]) -> CsvDialect | None:
    """Return the packed or the space-separated dialect if `line`, one of `sample_lines`, is a row of pixels in it."""
    delimiter = detect_delimiter([re.sub(r'"[^"]*"', "", line)])
    if delimiter is None and _is_pixel_list(line.split()) and not line.startswith('"['):
        return _SpaceDialect("\t")
    delimiter = delimiter or ","
    for column, cell in enumerate(split_cells(line, delimiter)):
        if _is_pixel_list(pixels := _unpack_cell(cell)):
            column_count = max(len(split_cells(text.rstrip(f"{delimiter} "), delimiter)) for text in sample_lines)
            return _PackedDialect(delimiter, column, len(pixels), column_count)
    return None


def _unpack_cell(cell: str) -> list[str]:
    """Return the numbers in a `cell` such as `0 12 255` or `[0, 12, 255]`."""
    return cell.translate(PACKED_PUNCTUATION).split()


def _is_pixel_list(cells: list[str]) -> bool:
    return len(cells) > MIN_DELIMITER_COUNT and is_mostly_numeric(cells)
