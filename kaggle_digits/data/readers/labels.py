"""Convert the cells or the array of a table's labels to class names."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from kaggle_digits.data.dataset import ImageDataset, encode_class_names
from kaggle_digits.data.io.cells import describe_invalid_cell, normalize_signed_integer
from kaggle_digits.errors import DigitsError

PLACEHOLDER_LABEL = "-1"  # A table in which every label has this value is an unlabeled test set.
DescribeLabel = Callable[[int], str]  # Takes a row index, and returns the file and the position of that row's label.


def parse_label_cells(cells: Sequence[str], describe_label: DescribeLabel) -> list[str]:
    """Return the class name of each of `cells`. If most labels are numbers, all must be integers."""
    is_numeric = sum(cell.lstrip("+-")[:1].isdigit() for cell in cells) > len(cells) / 2
    names = list(cells)
    if is_numeric:
        name_by_cell = {cell: normalize_signed_integer(cell) or "" for cell in set(cells)}
        names = [name_by_cell[cell] for cell in cells]
    if "" in names:
        index = names.index("")
        expected = "an integer label" if is_numeric else "a label"
        raise DigitsError(
            f"{describe_label(index)} {describe_invalid_cell(cells[index])}, where {expected} is expected."
        )
    return names


def parse_label_array(labels: np.ndarray, source: object) -> list[str]:
    """Return the class name of each image.

    Args:
        labels: Integers or strings of shape (image_count,) or (image_count, 1), or one-hot rows.
        source: Names the array in error messages.
    """

    def describe_label(index: int) -> str:
        return f"{source}, row {index + 1}"

    if labels.ndim > 2:
        raise DigitsError(f"{source} has the shape {labels.shape}, where one label for each image is expected.")
    if labels.ndim == 2 and labels.shape[1] != 1:
        labels = decode_one_hot(labels, describe_label)
    if labels.dtype.kind in "biu":
        return list(map(str, labels.astype(np.int64).ravel().tolist()))
    return parse_label_cells(labels.astype(str).ravel().tolist(), describe_label)


def get_one_hot_mask(rows: np.ndarray) -> np.ndarray:
    """Return True for each of `rows` that consists of a single 1 and otherwise zeros."""
    return np.asarray(((rows == 1).sum(axis=1) == 1) & ((rows == 0).sum(axis=1) == rows.shape[1] - 1))


def decode_one_hot(rows: np.ndarray, describe_label: DescribeLabel) -> np.ndarray:
    """Return the index of the 1 in each of `rows`, which has the shape (image_count, class_count)."""
    invalid_indices = np.flatnonzero(~get_one_hot_mask(rows))
    if len(invalid_indices):
        raise DigitsError(
            f"{describe_label(int(invalid_indices[0]))}: the {rows.shape[1]} label columns are not one-hot. "
            "Exactly one must be 1, and the others 0."
        )
    return np.asarray(rows.argmax(axis=1))


def encode_labels(names: Sequence[str]) -> tuple[tuple[str, ...], np.ndarray | None]:
    """Return the classes and labels for the class `names` of the images, or none if all are `PLACEHOLDER_LABEL`."""
    classes, labels = encode_class_names(names, signed=True)
    return ((), None) if classes == (PLACEHOLDER_LABEL,) else (classes, labels)


def attach_labels(dataset: ImageDataset, names: Sequence[str], source: object, label_source: object) -> ImageDataset:
    """Return `dataset`, which was read from `source`, with the class `names` that were read from `label_source`."""
    if len(names) != len(dataset):
        raise DigitsError(f"{source} has {len(dataset):,} images, but {label_source} has {len(names):,} labels.")
    classes, labels = encode_labels(names)
    return replace(dataset, classes=classes, labels=labels)
