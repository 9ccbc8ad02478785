"""The kinds of file that commands write, and how an existing file of each kind is recognized."""

import csv
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from kaggle_digits.reporting.plotting import FILE_FORMATS
from kaggle_digits.store.workspace import Workspace
from kaggle_digits.submission.template import DEFAULT_COLUMNS

SIGNATURE_BYTE_COUNT = 4096
FIGURE_SIGNATURE = (
    rb"Matplotlib (version|v)[^,]{1,40}, https?://matplotlib\.org"  # In the metadata of PNG, SVG and PDF.
)
JPEG_FIGURE_SIGNATURE = rb"\A\xff\xd8\xff\xe0..JFIF\x00..\x01\x00\x6e\x00\x6e"  # Its only metadata is 110 (0x6e) dpi.
REPORT_SIGNATURE = rb"\A<!doctype html>.*<title>Report on "
RANKING_SIGNATURE = rb"\A(\xef\xbb\xbf)?rank,team,"
TRIAL_RECIPE_SIGNATURE = rb"\A# Trial \d+ of the study "


@dataclass(frozen=True)
class OutputKind:
    description: str  # For error messages, with its article.
    matches_file: Callable[[Path, Workspace], bool]  # Whether an existing file is of this kind.
    suffixes: tuple[str, ...] = ()  # The allowed suffixes. Empty if any is allowed.


def _create_signature_matcher(*signatures: bytes) -> Callable[[Path, Workspace], bool]:
    """Return a function that searches both ends of a file for any of the regular expressions in `signatures`."""

    def matches_file(path: Path, workspace: Workspace) -> bool:
        with path.open("rb") as file:
            content = file.read(SIGNATURE_BYTE_COUNT)
            file.seek(max(file.tell(), path.stat().st_size - SIGNATURE_BYTE_COUNT))
            content += file.read()
        return any(re.search(signature, content, re.DOTALL) for signature in signatures)

    return matches_file


def _is_submission(path: Path, workspace: Workspace) -> bool:
    """Return whether `path` has the default columns, or the columns and the ids of the workspace's template."""
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        rows = csv.reader(file)
        try:
            columns = tuple(next(rows, ()))
            if columns == DEFAULT_COLUMNS:
                return True
            template = workspace.load_template()
            if template is None or columns != template.columns:
                return False
            return {row[0] for row in rows if row} == template.id_set  # A table of training labels has other ids.
        except csv.Error:
            return False


SUBMISSION = OutputKind("a submission", _is_submission)
FIGURE = OutputKind(
    "a figure",
    _create_signature_matcher(FIGURE_SIGNATURE, JPEG_FIGURE_SIGNATURE),
    suffixes=tuple(f".{file_format}" for file_format in FILE_FORMATS),
)
REPORT = OutputKind("a report", _create_signature_matcher(REPORT_SIGNATURE), suffixes=(".html", ".htm"))
RANKING = OutputKind("a ranking", _create_signature_matcher(RANKING_SIGNATURE))
TRIAL_RECIPE = OutputKind("a trial's recipe", _create_signature_matcher(TRIAL_RECIPE_SIGNATURE))
