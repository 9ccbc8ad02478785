"""Extract the id column and the label column from a submission file that may be malformed."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from operator import itemgetter, ne

from kaggle_digits.data.io.cells import normalize_integer
from kaggle_digits.data.io.delimiters import DELIMITERS, detect_delimiter
from kaggle_digits.data.io.file_source import FileSource
from kaggle_digits.errors import DigitsError
from kaggle_digits.submission.problems import ProblemCollector, Rows
from kaggle_digits.submission.template import SubmissionTemplate

# A file beyond these limits is rejected before it is split into cells.
MAX_CHARACTER_COUNT = 2**26
MAX_LINES_PER_ID = 2  # Allows an empty line after each row.
MAX_EXTRA_LINE_COUNT = 100_000
MAX_DELIMITERS_PER_ROW = 4
MAX_EXTRA_DELIMITER_COUNT = 2**22

DELIMITER_SAMPLE_LINE_COUNT = 100
SINGLE_COLUMN_DELIMITER = ";"  # In a file with one column, a comma is a decimal mark.
EMPTY_ROW_CHARACTERS = DELIMITERS + ' "'
COMMENT_CHARACTERS = "#`"  # A backtick starts the code fence of pasted Markdown.
COLUMN_COUNT = 2
PANDAS_DEFAULT_HEADERS = (("", "0"), ("0", "1"), ("", "0", "1"))  # An empty name is that of the index.
NUMBER_PATTERN = re.compile(r"-?[\d.,]+(e[+-]?\d+)?")
PROBABILITY_PATTERN = re.compile(r"0[.,]\d*[1-9].*|.*\de-\d+")
SAVED_INDEX_MESSAGE = "The first column is a saved index."
Column = tuple[str, ...]


@dataclass(frozen=True)
class ParsedSubmission:
    """The data rows, with the id and the label of each as they are written in the file."""

    rows: Rows
    id_cells: Column
    label_cells: Column


def parse_submission(
    source: FileSource, template: SubmissionTemplate, classes: Collection[str], collector: ProblemCollector
) -> ParsedSubmission:
    """Parse a submission file.

    Args:
        source: The file.
        template: The expected ids and column names.
        classes: The valid labels, which distinguish a data row from a header.
        collector: Receives the problems in the file's structure.

    Raises:
        DigitsError: If the file has no identifiable id column and label column.
        csv.Error: If the `csv` module rejects a row.
    """
    rows = _split_cells(_read_rows(source, len(template.ids), collector), collector)
    data_start = _find_data_start(rows, template, classes)
    data_rows = rows[data_start:]
    if data_start == 0:
        collector.add_for_rows(rows[:1], f"The header {','.join(template.columns)} is missing.", fixable=True)
        columns = _transpose_rows(data_rows, collector)
    else:
        collector.add_for_rows(rows[: data_start - 1], "Text above the header.", fixable=True)
        columns = _select_columns_by_header(rows[data_start - 1 : data_start], data_rows, template, collector)
    id_cells, label_cells = _infer_id_and_label_columns(data_rows, columns, template, collector)
    return ParsedSubmission(data_rows, id_cells, label_cells)


def normalize_cells(cells: Column, valid_values: Collection[str]) -> list[str | None]:
    """Return each of `cells` as it is if it is in `valid_values`, and otherwise its `normalize_integer`."""
    return [cell if cell in valid_values else normalize_integer(cell) for cell in cells]


def _read_rows(source: FileSource, id_count: int, collector: ProblemCollector) -> Rows:
    """Return the lines that are neither empty nor comments."""
    with source.open_text() as file:
        file.reconfigure(newline="")
        text = file.read(MAX_CHARACTER_COUNT)
    if len(text) == MAX_CHARACTER_COUNT:
        raise DigitsError(
            f"The file exceeds the limit of {MAX_CHARACTER_COUNT // 2**20} MB, so it is not a submission."
        )
    has_doubled_carriage_returns = "\r\r\n" in text
    text = text.rstrip().replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    line_count = text.count("\n") + 1
    if line_count > MAX_LINES_PER_ID * id_count + MAX_EXTRA_LINE_COUNT:
        raise DigitsError(f"The file has {line_count:,} lines for {id_count:,} ids, so it is not a submission.")

    rows = Rows(range(1, line_count + 1), text.split("\n"))
    if has_doubled_carriage_returns:
        collector.add_for_rows(rows[:1], "Lines end in CR CR LF.", fixable=True)
    is_skipped = [not line.strip(EMPTY_ROW_CHARACTERS) or line[0] in COMMENT_CHARACTERS for line in rows.texts]
    if all(is_skipped):
        raise DigitsError("The file is empty.")
    if not any(is_skipped):
        return rows
    collector.add_for_rows(rows, "Empty rows or comments.", fixable=True, mask=is_skipped)
    is_kept = [not skipped for skipped in is_skipped]
    return Rows(list(compress(rows.line_numbers, is_kept)), list(compress(rows.texts, is_kept)))


def _split_cells(rows: Rows, collector: ProblemCollector) -> Rows:
    """Return `rows` with their cells, without surrounding whitespace and trailing empty columns."""
    delimiter = detect_delimiter(rows.texts[:DELIMITER_SAMPLE_LINE_COUNT]) or SINGLE_COLUMN_DELIMITER
    if delimiter != "," and delimiter in rows.texts[-1]:
        collector.add_for_rows(rows[-1:], f"Cells are separated by {delimiter!r} and not by commas.", fixable=True)
    text = "".join(rows.texts)
    delimiter_count = text.count(delimiter)
    if delimiter_count > MAX_DELIMITERS_PER_ROW * len(rows) + MAX_EXTRA_DELIMITER_COUNT:
        raise DigitsError(f"The file has {delimiter_count // len(rows) + 1:,} columns, so it is not a submission.")

    # The garbage collector stops tracking tuples of strings. With lists, parsing takes twice as long.
    cells = list(map(tuple, csv.reader(rows.texts, delimiter=delimiter)))
    if len(cells) != len(rows):  # An unclosed quotation mark merged several lines.
        cells = [tuple(next(csv.reader([line], delimiter=delimiter))) for line in rows.texts]
    if re.search(r"\s", text):
        stripped_cells = [tuple(map(str.strip, row)) for row in cells]
        collector.add_for_rows(rows, "Spaces around cells.", fixable=True, mask=map(ne, cells, stripped_cells))
        cells = stripped_cells
    if all(len(row) > COLUMN_COUNT and not row[-1] for row in cells):
        collector.add_for_rows(rows, "Empty columns at the end.", fixable=True)
        last_used_column = max((column for row in cells for column, cell in enumerate(row) if cell), default=0)
        cells = [row[: max(last_used_column + 1, COLUMN_COUNT)] for row in cells]
    return replace(rows, cells=cells)


def _find_data_start(rows: Rows, template: SubmissionTemplate, classes: Collection[str]) -> int:
    """Return the index of the first data row."""
    column_names = {name.lower() for name in template.columns}

    def is_data_row(row: Sequence[str]) -> bool:
        if any(cell.lower() in column_names for cell in row):
            return False
        return any(cell in template.id_set or cell in classes or NUMBER_PATTERN.fullmatch(cell) for cell in row)

    data_start = next((index for index, row in enumerate(rows.cells) if is_data_row(row)), len(rows))
    if data_start == 0 and len(rows) == len(template.ids) + 1 and _has_pandas_default_header(rows):
        data_start = 1
    if data_start == len(rows):
        raise DigitsError(f"The file has no rows of ids and labels. It starts with {rows.get_example()!r}.")
    return data_start


def _has_pandas_default_header(rows: Rows) -> bool:
    """Return whether the first row can only be column numbers. A single `0` could also be an extra label."""
    if rows.cells[0] not in PANDAS_DEFAULT_HEADERS:
        return False
    return rows.cells[0][0] == "" or rows.cells[1][0] == "0"


def _select_columns_by_header(
    header: Rows, data_rows: Rows, template: SubmissionTemplate, collector: ProblemCollector
) -> list[Column]:
    """Return the id column and the label column if the one row of `header` names both, and otherwise all columns."""
    names = header.cells[0]
    lower_names = [name.lower() for name in names]
    named_indices = [lower_names.index(name.lower()) for name in template.columns if name.lower() in lower_names]
    if len(names) == COLUMN_COUNT + 1 and named_indices == [1, 2]:
        collector.add_for_rows(header, SAVED_INDEX_MESSAGE, fixable=True)
        names = names[1:]
    if names != template.columns:
        collector.add_for_rows(header, f"The header must be {','.join(template.columns)}.", fixable=True)
    columns = _transpose_rows(data_rows, collector)
    if len(named_indices) == COLUMN_COUNT and len(columns) == len(lower_names):
        return [columns[index] for index in named_indices]
    return columns


def _transpose_rows(rows: Rows, collector: ProblemCollector) -> list[Column]:
    """Return as many columns as most rows have. Shorter rows are padded."""
    cells = rows.cells
    row_counts_by_length = Counter(map(len, cells))
    column_count, _ = row_counts_by_length.most_common(1)[0]
    if len(row_counts_by_length) > 1:
        has_other_length = [len(row) != column_count for row in cells]
        collector.add_for_rows(
            rows, f"The row does not have {column_count} cells.", fixable=False, mask=has_other_length
        )
        cells = [row + ("",) * (column_count - len(row)) for row in cells]
    return [tuple(map(itemgetter(index), cells)) for index in range(column_count)]


def _infer_id_and_label_columns(
    rows: Rows, columns: list[Column], template: SubmissionTemplate, collector: ProblemCollector
) -> list[Column]:
    """Return exactly two columns, after adding a missing id column or removing a saved index."""
    id_name, label_name = template.columns
    if len(columns) == COLUMN_COUNT:
        return columns
    if len(columns) == 1:
        if columns[0] == template.ids:
            raise DigitsError(f"The file has only ids. The {label_name} column is missing, and cannot be inferred.")
        if len(rows) != len(template.ids):
            raise DigitsError(f"The file has {len(rows):,} labels and no ids, but {len(template.ids):,} are needed.")
        collector.add_for_rows(rows[:1], f"The {id_name} column is missing.", fixable=True)
        return [template.ids, columns[0]]
    if len(columns) == COLUMN_COUNT + 1 and _has_saved_index(columns, template):
        collector.add_for_rows(rows[:1], SAVED_INDEX_MESSAGE, fixable=True)
        return columns[1:]
    if any(PROBABILITY_PATTERN.fullmatch(cell) for cell in rows.cells[0]):
        diagnosis = "looks like probabilities: write the most probable class of each row"
    else:
        diagnosis = "is not a submission"
    raise DigitsError(
        f"Line {rows.line_numbers[0]} has {len(columns)} columns, where {id_name} and {label_name} are expected. "
        f"The file {diagnosis}. Example: {rows.get_example()!r}"
    )


def _has_saved_index(columns: list[Column], template: SubmissionTemplate) -> bool:
    """Return whether the first column has distinct integers or ids, and the second is too diverse to be labels."""
    row_count = len(columns[0])
    first_values = set(normalize_cells(columns[0], template.id_set))
    second_values = set(normalize_cells(columns[1], template.id_set))
    return None not in first_values and len(first_values) == row_count and len(second_values) > row_count / 2
