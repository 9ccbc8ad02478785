"""The interface of every table format. A table is a file with many images, such as a pixel CSV or an IDX file."""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Self

from kaggle_digits.data.dataset import ImageDataset
from kaggle_digits.data.io.file_source import FileSource
from kaggle_digits.data.readers.file_names import get_dataset_key
from kaggle_digits.data.readers.image_directory import ImageDirectory


@dataclass(frozen=True)
class Table(ABC):
    """A table that has not been read yet. A format is a subclass that is listed in `registry.TABLE_FORMATS`.

    Attributes:
        file: The file that contains the images.
        label_file: The file that contains the labels, if they are separate.
    """

    FILE_NAME_PATTERN: ClassVar[re.Pattern[str]]  # Selects the files of a directory that `list_tables` receives.
    MISSING_LABELS_MESSAGE: ClassVar[str]  # Continues a sentence that starts with the table's name.

    file: FileSource
    label_file: FileSource | None = None

    def __str__(self) -> str:
        return str(self.file)

    @classmethod
    @abstractmethod
    def is_format_of(cls, file: FileSource) -> bool:
        """Return whether `file` is in this format, as far as its first bytes show."""

    @classmethod
    @abstractmethod
    def list_tables(cls, files: Sequence[FileSource]) -> list[Self]:
        """Return the tables in `files`, each with its label file. A file that contains no images is left out."""

    @classmethod
    def list_tables_in_file(cls, file: FileSource, siblings: Sequence[FileSource]) -> list[Self]:
        """Return the tables whose images are in `file`, and whose label files may be among its `siblings`."""
        related_files = [sibling for sibling in siblings if get_dataset_key(sibling) == get_dataset_key(file)]
        tables = cls.list_tables([file, *related_files])
        return [table for table in tables if table.file.path == file.path] or [cls(file)]

    @abstractmethod
    def read_dataset(self, cache_directory: Path | None) -> ImageDataset:
        """Return the images, with pixels from 0 to 255. A format that is slow to parse uses `cache_directory`."""

    def resolve_content(self) -> "Table | ImageDirectory":
        """Return what a loader reads: this table, or the image files that are embedded in it."""
        return self

    def list_files(self) -> list[FileSource]:
        """Return the files that the table is read from."""
        return [self.file, self.label_file] if self.label_file else [self.file]
