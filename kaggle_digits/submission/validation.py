"""Validate a submission file against the competition's template, and repair the problems that are unambiguous.

The checks work on whole columns for speed, since one command can grade many files.
"""

import csv
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from operator import ne

from kaggle_digits.data.io.file_source import FileSource
from kaggle_digits.errors import DigitsError
from kaggle_digits.submission.parsing import Column, ParsedSubmission, normalize_cells, parse_submission
from kaggle_digits.submission.problems import Problem, ProblemCollector, Rows
from kaggle_digits.submission.template import SubmissionTemplate

MAX_SHOWN_ID_COUNT = 5
MAX_SHOWN_CLASS_COUNT = 12
FRACTION_PATTERN = re.compile(r"\d*[.,]\d+|[\d.]+e-\d+")


@dataclass
class ValidationResult:
    """The result of `validate_submission`.

    Attributes:
        problems: Why the file is invalid. Empty if it is valid.
        warnings: Messages about content that is valid but suspicious.
        labels: The repaired labels in the template's row order. None if a problem is unfixable.
    """

    problems: list[Problem] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    labels: list[str] | None = None

    @property
    def has_unfixable_problems(self) -> bool:
        return not all(problem.fixable for problem in self.problems)


def validate_submission(source: FileSource, template: SubmissionTemplate, classes: Collection[str]) -> ValidationResult:
    """Find all problems of a submission file.

    Args:
        source: The file.
        template: The expected ids and column names.
        classes: The valid labels. If it is empty, any non-negative integer is valid.
    """
    collector = ProblemCollector()
    try:
        submission = parse_submission(source, template, classes, collector)
    except (DigitsError, csv.Error) as error:
        collector.add_for_file(str(error))
        return ValidationResult(collector.problems)
    ids = _validate_ids(submission, template, collector)
    labels = _validate_labels(submission, classes, collector)
    result = ValidationResult(collector.problems)
    if result.has_unfixable_problems:
        return result

    if ids != template.ids:
        label_by_id = dict(zip(ids, labels, strict=True))
        labels = [label_by_id[row_id] for row_id in template.ids]
    result.labels = labels
    if len(labels) > 1 and len(set(labels)) == 1:
        result.warnings.append(f"Every row has the same label, {labels[0]}: the file contains one class only.")
    return result


def _validate_ids(submission: ParsedSubmission, template: SubmissionTemplate, collector: ProblemCollector) -> Column:
    """Return the repaired ids, in the file's row order."""
    rows = submission.rows
    cells = submission.id_cells
    expected_ids = template.id_set
    if cells == template.ids or (len(cells) == len(expected_ids) and set(cells) == expected_ids):
        return cells
    ids = tuple(integer or cell for integer, cell in zip(normalize_cells(cells, expected_ids), cells, strict=True))
    collector.add_for_rows(rows, "Ids are not written as plain integers.", fixable=True, mask=map(ne, ids, cells))
    actual_ids = set(ids)
    if shifted_ids := _repair_off_by_one(rows, ids, actual_ids, template, collector):
        return shifted_ids

    if not actual_ids <= expected_ids:
        is_unknown = [row_id not in expected_ids for row_id in ids]
        collector.add_for_rows(
            rows, f"The id is not one of the test set's {len(expected_ids):,}.", fixable=False, mask=is_unknown
        )
    if len(actual_ids) < len(ids):
        collector.add_for_rows(rows, "The id is repeated.", fixable=False, mask=_get_repeated_mask(ids, expected_ids))
    if missing_ids := [row_id for row_id in template.ids if row_id not in actual_ids]:
        id_list = _join_with_ellipsis(missing_ids, MAX_SHOWN_ID_COUNT)
        collector.add_for_file(f"Ids are missing ({len(missing_ids):,} of {len(expected_ids):,}): {id_list}")
    return ids


def _repair_off_by_one(
    rows: Rows, ids: Column, actual_ids: set[str], template: SubmissionTemplate, collector: ProblemCollector
) -> Column | None:
    """Return the shifted ids if they count from 0 where the template's count from 1, or the reverse."""
    unexpected_ids = actual_ids - template.id_set
    if len(ids) != len(template.id_set) or len(unexpected_ids) != 1:
        return None
    if unexpected_ids == {"0"}:
        offset = 1
        message = "Ids count from 0, so each is one too low."
    elif "0" in template.id_set:
        offset = -1
        message = "Ids count from 1, so each is one too high."
    else:
        return None
    shifted_ids = tuple(str(int(row_id) + offset) if row_id.isdecimal() else row_id for row_id in ids)
    if set(shifted_ids) != template.id_set:
        return None
    collector.add_for_rows(rows[:1], message, fixable=True)
    return shifted_ids


def _get_repeated_mask(ids: Column, expected_ids: Collection[str]) -> list[bool]:
    """Return True for each occurrence of an expected id after its first."""
    seen_ids = set()
    is_repeated = []
    for row_id in ids:
        is_repeated.append(row_id in seen_ids and row_id in expected_ids)
        seen_ids.add(row_id)
    return is_repeated


def _validate_labels(submission: ParsedSubmission, classes: Collection[str], collector: ProblemCollector) -> list[str]:
    """Return the repaired labels, in the file's row order. Each distinct cell is checked once."""
    cells = submission.label_cells
    distinct_cells = tuple(set(cells))
    label_by_cell = dict(zip(distinct_cells, normalize_cells(distinct_cells, set(classes)), strict=True))
    blank_cells: set[str] = set()
    fractional_cells = set()
    unknown_cells = set()
    unnormalized_cells = set()
    for cell, label in label_by_cell.items():
        if not cell:
            blank_cells.add(cell)
        elif label is None and FRACTION_PATTERN.fullmatch(cell):
            fractional_cells.add(cell)
        elif label is None or (classes and label not in classes):
            unknown_cells.add(cell)
        elif label != cell:
            unnormalized_cells.add(cell)

    def add_problem(invalid_cells: set[str], message: str, *, fixable: bool = False) -> None:
        if invalid_cells:
            mask = map(invalid_cells.__contains__, cells)
            collector.add_for_rows(submission.rows, message, fixable=fixable, mask=mask)

    expected = f"one of {_join_with_ellipsis(list(classes), MAX_SHOWN_CLASS_COUNT)}" if classes else "an integer"
    add_problem(blank_cells, "The label is missing, and cannot be inferred.")
    add_problem(fractional_cells, "The label is a fraction, like a probability. Write the most probable class.")
    add_problem(unknown_cells, f"The label is not {expected}.")
    add_problem(unnormalized_cells, "Labels are not written as plain integers.", fixable=True)
    return [label_by_cell[cell] or "" for cell in cells]


def _join_with_ellipsis(values: Sequence[str], max_count: int) -> str:
    text = ", ".join(values[:max_count])
    return f"{text} ..." if len(values) > max_count else text
