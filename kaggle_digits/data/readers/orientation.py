"""Correct the orientation of published datasets that are known to be stored transposed."""

import re
from dataclasses import replace

import numpy as np

from kaggle_digits.data.dataset import ImageDataset
from kaggle_digits.data.io.file_source import FileSource

EMNIST_NAME_PATTERN = re.compile(r"(?<![a-z])emnist", re.IGNORECASE)


def transpose_if_emnist(dataset: ImageDataset, file: FileSource) -> ImageDataset:
    """Return `dataset` upright if `file` is named as EMNIST, whose IDX files and CSVs store images column by column."""
    if not EMNIST_NAME_PATTERN.search(file.name):
        return dataset
    return replace(dataset, pixels=np.ascontiguousarray(dataset.pixels.swapaxes(1, 2)))
