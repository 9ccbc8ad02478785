"""Write a ranking as a CSV file for a spreadsheet."""

import csv
import io
from collections.abc import Mapping, Sequence
from pathlib import Path

from kaggle_digits.submission.template import escape_formula
from kaggle_digits.utils import files

BYTE_ORDER_MARK = "\ufeff"  # Excel needs it to recognize UTF-8.


def write_ranking(path: Path, rows: Sequence[Mapping[str, object]]) -> None:
    """Write `rows`, which all have the keys of the first, to `path`. No cell can be evaluated as a formula."""
    columns = list(rows[0])
    buffer = io.StringIO()
    writer = csv.writer(buffer)
    writer.writerow(columns)
    for row in rows:
        writer.writerow(_format_cell(row[column]) for column in columns)
    files.write_text(path, BYTE_ORDER_MARK + buffer.getvalue())


def _format_cell(value: object) -> object:
    if isinstance(value, list):
        value = " ".join(value)
    return escape_formula(value) if isinstance(value, str) else value
