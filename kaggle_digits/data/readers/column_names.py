"""Infer the role of each column of a table, and the image shape, from the names in its header."""

import math
import re
from typing import NamedTuple

from kaggle_digits.data.readers.image_arrays import is_square_image
from kaggle_digits.errors import DigitsError

# These match a column's name in lower case, without punctuation.
LABEL_NAMES = {"label", "labels", "class", "digit", "target", "y"}
SECONDARY_LABEL_NAMES = {"emotion", "category", "character", "letter", "classid", "labelid", "finelabel"}
ID_NAMES = {"id", "imageid"}
PIXEL_NAME_PATTERN = re.compile(r"(pixel|px|p)\d+|\d+x\d+[rgb]?")
IGNORED_NAME_PATTERN = re.compile(r"|index|(index)?level0|unnamed\d*|x|usage|split")
COORDINATE_NAME_PATTERN = re.compile(r"(?P<row>\d{1,9})x(?P<column>\d{1,9})(?P<channel>[rgb]?)")
ONE_HOT_NAME_PATTERN = re.compile(rf"(?:{'|'.join(sorted(LABEL_NAMES))})(?:[\W_]+|(?=\d))(.+)", re.IGNORECASE)


class ColumnRoles(NamedTuple):
    """Column indices by role."""

    pixels: list[int]  # If there is no `label`, these include every column whose name gives it no role.
    label: int | None
    id: int | None


def is_label_name(name: str) -> bool:
    """Return whether a column called `name` contains labels."""
    return _normalize_name(name) in LABEL_NAMES | SECONDARY_LABEL_NAMES


def is_pixel_name(name: str) -> bool:
    """Return whether a column called `name` contains a pixel, such as `pixel7` or `1x8`."""
    return bool(PIXEL_NAME_PATTERN.fullmatch(_normalize_name(name)))


def classify_named_columns(names: list[str], columns: list[int], source: object) -> ColumnRoles:
    """Return the roles of `columns`, according to the header `names` of the table `source`.

    Raises:
        DigitsError: If two columns are named as labels.
    """
    normalized_names = {column: _normalize_name(names[column]) for column in columns}

    def list_columns(expected_names: set[str]) -> list[int]:
        return [column for column in columns if normalized_names[column] in expected_names]

    label_columns = list_columns(LABEL_NAMES) or list_columns(SECONDARY_LABEL_NAMES)
    id_columns = list_columns(ID_NAMES)
    if len(label_columns) > 1:
        raise DigitsError(
            f"{source} has two columns of labels, {names[label_columns[0]]} and {names[label_columns[1]]}. Keep one."
        )
    pixel_columns = [
        column
        for column in columns
        if column not in label_columns + id_columns and not IGNORED_NAME_PATTERN.fullmatch(normalized_names[column])
    ]
    named_pixel_columns = [column for column in pixel_columns if is_pixel_name(names[column])]
    if label_columns and is_square_image(len(named_pixel_columns)):
        pixel_columns = named_pixel_columns
    return ColumnRoles(pixel_columns, min(label_columns, default=None), min(id_columns, default=None))


def infer_one_hot_classes(column_names: list[str]) -> list[str]:
    """Return the class of each one-hot column: `7` for `label_7`, a name without digits as it is, or else its index."""
    matches = [match for name in column_names if (match := ONE_HOT_NAME_PATTERN.fullmatch(name))]
    if len(matches) == len(column_names):
        return [match[1] for match in matches]
    if all(re.fullmatch(r"\D+", name) for name in column_names):
        return column_names
    return list(map(str, range(len(column_names))))


def infer_shape_from_names(pixel_names: list[str]) -> tuple[int, int, int] | None:
    """Return the shape if the names are coordinates: 1x1 to 28x28 for grayscale, or 1x1r to 28x28b for color."""
    matches = []
    for name in pixel_names:
        match = COORDINATE_NAME_PATTERN.fullmatch(_normalize_name(name))
        if match is None:
            return None
        matches.append(match)
    channels = {match["channel"] for match in matches}
    if channels not in ({""}, set("rgb")):
        return None
    shape = max(int(match["row"]) for match in matches), max(int(match["column"]) for match in matches), len(channels)
    return shape if math.prod(shape) == len(pixel_names) else None


def sort_pixel_columns(names: list[str], pixel_columns: list[int], channel_count: int) -> list[int]:
    """Sort by the numbers in uniform names, because some tools sort columns as text: pixel0, pixel1, pixel10."""
    name_stems = {re.sub(r"\d+", "", _normalize_name(names[column])) for column in pixel_columns}
    if channel_count == 1 and len(name_stems) != 1:
        return pixel_columns

    def get_sort_key(column: int) -> list[int]:
        channel_index = "rgb".find(_normalize_name(names[column])[-1:])
        return [*map(int, re.findall(r"\d+", names[column])), channel_index]

    return sorted(pixel_columns, key=get_sort_key)


def _normalize_name(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())
