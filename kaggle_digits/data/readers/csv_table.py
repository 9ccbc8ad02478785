"""A pixel CSV as a table, with the file of its labels if they are separate."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Self

from kaggle_digits.data.dataset import ImageDataset
from kaggle_digits.data.io.file_source import FileSource
from kaggle_digits.data.readers.csv_dialect import detect_dialect
from kaggle_digits.data.readers.csv_labels import read_label_csv
from kaggle_digits.data.readers.file_names import find_label_file, has_label_name
from kaggle_digits.data.readers.labels import attach_labels
from kaggle_digits.data.readers.orientation import transpose_if_emnist
from kaggle_digits.data.readers.pixel_csv import read_pixel_csv
from kaggle_digits.data.readers.table import Table
from kaggle_digits.errors import DigitsError

CSV_NAME_PATTERN = re.compile(r"\.csv(\.gz)?$", re.IGNORECASE)


class CsvTable(Table):
    """A pixel CSV. Its `label_file` is read only if it has no labels of its own."""

    FILE_NAME_PATTERN = re.compile(r"\.(csv|tsv|txt|data?|tra|tes|train|test)(\.gz)?$", re.IGNORECASE)
    MISSING_LABELS_MESSAGE = "has no column of labels, so it looks like a test.csv."

    @classmethod
    def is_format_of(cls, file: FileSource) -> bool:
        try:
            detect_dialect(file)
        except DigitsError:
            return False
        return True

    @classmethod
    def list_tables(cls, files: Sequence[FileSource]) -> list[Self]:
        label_files = list(filter(has_label_name, files))
        # An invalid .csv file is listed, so that its error is reported and no other file is read in its place.
        image_files = [
            file
            for file in files
            if (CSV_NAME_PATTERN.search(file.name) and file not in label_files) or cls.is_format_of(file)
        ]
        return [cls(file, find_label_file(file, label_files)) for file in image_files]

    @classmethod
    def list_tables_in_file(cls, file: FileSource, siblings: Sequence[FileSource]) -> list[Self]:
        return [cls(file, find_label_file(file, list(filter(has_label_name, siblings))))]

    def read_dataset(self, cache_directory: Path | None) -> ImageDataset:
        dataset = transpose_if_emnist(read_pixel_csv(self.file, cache_directory), self.file)
        if self.label_file is None or dataset.labels is not None:
            return dataset
        return attach_labels(dataset, read_label_csv(self.label_file, dataset.ids), self, self.label_file)
