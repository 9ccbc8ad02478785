"""Write submission files in the format of the competition's sample_submission.csv."""

import csv
import hashlib
import io
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kaggle_digits.data.io.cells import normalize_integer
from kaggle_digits.data.io.delimiters import detect_delimiter
from kaggle_digits.data.io.file_source import FileSource
from kaggle_digits.errors import DigitsError

DEFAULT_COLUMNS = ("ImageId", "Label")
TEMPLATE_DELIMITERS = ";,"
FILE_NUMBER_PATTERN = re.compile(r"([0-9]{1,18})(\.[A-Za-z]\w*)?\Z")
FORMULA_PATTERN = re.compile(r"\s*[=+@-](?![\d.]*\Z)")  # A signed number is not a formula.


@dataclass(frozen=True)
class SubmissionTemplate:
    """The ids of a submission in row order, and the names of its id column and label column."""

    ids: tuple[str, ...]
    columns: tuple[str, str] = DEFAULT_COLUMNS

    @cached_property
    def id_set(self) -> frozenset[str]:
        return frozenset(self.ids)

    def matches_ids(self, image_ids: np.ndarray) -> bool:
        """Return whether `image_ids` can be the template's: they match, or both are the same number of integers."""
        matches_by_order = (
            image_ids.dtype.kind == "i" and len(image_ids) == len(self.ids) and all(map(normalize_integer, self.ids))
        )
        return matches_by_order or self.get_row_indices(image_ids) is not None

    def get_row_indices(self, image_ids: np.ndarray) -> list[int] | None:
        """Match the template's rows to images.

        Args:
            image_ids: A dataset's ids. Integers may count from 0 where the template's count from 1. The id `7` also
                matches the row `img_7.png`, and the id `a.png` also matches the row `a`.

        Returns:
            The index in `image_ids` for each row, or None unless they match one to one.
        """
        image_keys = list(map(str, image_ids.tolist()))
        row_keys = [normalize_integer(row_id) or row_id for row_id in self.ids]
        key_pairs = [(image_keys, row_keys)]
        if image_ids.dtype.kind == "i":
            key_pairs.append((list(map(str, (image_ids + 1).tolist())), row_keys))
            key_pairs.append((image_keys, list(map(_extract_file_number, self.ids))))
        else:
            image_stems = [name.rpartition(".")[0] for name in image_keys]
            key_pairs.append((image_stems, list(self.ids)))
        for candidate_image_keys, candidate_row_keys in key_pairs:
            index_by_key = {key: index for index, key in enumerate(candidate_image_keys)}
            has_equal_counts = len(candidate_image_keys) == len(candidate_row_keys) == len(index_by_key)
            if has_equal_counts and index_by_key.keys() == set(candidate_row_keys):
                return [index_by_key[key] for key in candidate_row_keys]
        return None

    def render(self, labels: Iterable[str]) -> str:
        """Return the text of the submission file with one of `labels` for each id, in order."""
        buffer = io.StringIO()
        csv.writer(buffer, lineterminator="\n").writerows([self.columns, *zip(self.ids, labels, strict=True)])
        return buffer.getvalue()


def _extract_file_number(row_id: str) -> str:
    """Return `7` for `img_007.png`, or `row_id` itself if it does not end with a number."""
    match = FILE_NUMBER_PATTERN.search(row_id)
    return str(int(match[1])) if match else row_id


def read_template(source: FileSource) -> SubmissionTemplate:
    """Read the sample submission in `source`.

    Raises:
        DigitsError: Unless it has a header, two columns and distinct ids.
    """
    with source.open_text() as file:
        lines = [line for line in file if line.strip(TEMPLATE_DELIMITERS + " \n")]
    delimiter = detect_delimiter(lines[:1], candidates=TEMPLATE_DELIMITERS) or ","
    rows = [[cell.strip() for cell in row] for row in csv.reader(lines, delimiter=delimiter)]
    if len(rows) < 2 or any(len(row) != 2 for row in rows) or normalize_integer(rows[0][0]):
        raise DigitsError(f"{source} must have a header and two columns, an id and a label. Download it again.")
    id_column, label_column = rows[0]
    template = SubmissionTemplate(tuple(row_id for row_id, _ in rows[1:]), (id_column, label_column))
    if len(template.id_set) < len(template.ids):
        raise DigitsError(f"{source} repeats an id in its first column. Download it again.")
    return template


def escape_formula(cell: str) -> str:
    """Prefix `cell` with an apostrophe if a spreadsheet would evaluate it as a formula.

    It is for tables that people read, such as a ranking. A submission is scored by its text, and is never escaped.
    """
    return f"'{cell}" if FORMULA_PATTERN.match(cell) else cell


def render_predictions(image_ids: np.ndarray, labels: Sequence[str], template: SubmissionTemplate | None) -> str:
    """Return the text of a submission file, with the ids and the class names exactly as they are.

    Args:
        image_ids: The test images' ids.
        labels: The predicted class name of each image.
        template: The competition's rows and columns. Without it, the file has a row for each of `image_ids`.

    Raises:
        DigitsError: If the images cannot be matched to the template's rows.
    """
    if template is None:
        return SubmissionTemplate(tuple(map(str, image_ids.tolist()))).render(labels)
    return template.render(labels[index] for index in match_rows(image_ids, template))


def match_rows(image_ids: np.ndarray, template: SubmissionTemplate) -> list[int]:
    """Return the index in `image_ids` for each row of `template`: by id if possible, and otherwise by order.

    Raises:
        DigitsError: If the images cannot be matched to the rows.
    """
    if len(image_ids) != len(template.ids):
        raise DigitsError(
            f"There are {len(image_ids):,} test images, but sample_submission.csv has {len(template.ids):,} rows. "
            "One of the files is truncated or belongs to another competition: delete it and download again."
        )
    if indices := template.get_row_indices(image_ids):
        return indices
    if image_ids.dtype.kind == "i" and (np.diff(image_ids) <= 0).any():
        raise DigitsError("The test images' ids are neither in order nor those of sample_submission.csv.")
    return list(range(len(image_ids)))


def read_labels(text: str) -> list[str]:
    """Return the labels in `text`, which is a result of `SubmissionTemplate.render`."""
    return [row[-1] for row in csv.reader(io.StringIO(text)) if row][1:]


def read_labels_by_id(text: str) -> dict[str, str]:
    """Return the label of each id in `text`, which is a result of `SubmissionTemplate.render`."""
    _, *rows = csv.reader(io.StringIO(text))
    return dict(rows)


def hash_text(text: str) -> str:
    """Return the SHA-256 of `text`, which identifies a submission file."""
    return hashlib.sha256(text.encode()).hexdigest()
