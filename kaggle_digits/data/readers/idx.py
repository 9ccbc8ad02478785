"""Read IDX, the format of MNIST: one file of images, and one file of labels in the same directory."""

import re
import struct
from collections.abc import Sequence
from pathlib import Path
from typing import IO, NamedTuple, Self

import numpy as np

from kaggle_digits.data.dataset import ImageDataset
from kaggle_digits.data.io.arrays import read_array_data
from kaggle_digits.data.io.file_source import FileSource
from kaggle_digits.data.readers.file_names import find_label_file, get_dataset_key, has_label_name
from kaggle_digits.data.readers.image_arrays import arrange_images, create_unlabeled_dataset
from kaggle_digits.data.readers.labels import attach_labels, get_one_hot_mask, parse_label_array
from kaggle_digits.data.readers.orientation import transpose_if_emnist
from kaggle_digits.data.readers.table import Table
from kaggle_digits.errors import DigitsError

MAGIC_NUMBER = struct.Struct(">HBB")  # Zero, the type code and the dimension count.
DTYPE_BY_TYPE_CODE = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}
MAX_DIMENSION_COUNT = 4


class IdxTable(Table):
    """An IDX file of images, with the IDX file of their labels."""

    FILE_NAME_PATTERN = re.compile(r"idx|ubyte|label", re.IGNORECASE)
    MISSING_LABELS_MESSAGE = "has no IDX file of labels in its directory, such as train-labels-idx1-ubyte."

    @classmethod
    def is_format_of(cls, file: FileSource) -> bool:
        return _read_header(file) is not None

    @classmethod
    def list_tables(cls, files: Sequence[FileSource]) -> list[Self]:
        headers = {file: header for file in files if (header := _read_header(file))}
        label_files = [file for file, header in headers.items() if _contains_labels(file, header)]
        image_files: dict[tuple[str, ...], FileSource] = {}  # By key, so that a file and its gzipped copy count once.
        for file in headers:
            if file not in label_files:
                image_files.setdefault(get_dataset_key(file), file)
        return [cls(file, find_label_file(file, label_files)) for file in image_files.values()]

    def read_dataset(self, cache_directory: Path | None) -> ImageDataset:
        header = _read_header(self.file)
        if header and _contains_labels(self.file, header):
            raise DigitsError(f"{self} contains labels. Pass the image file; its label file is found automatically.")
        dataset = transpose_if_emnist(self._read_images(), self.file)
        if self.label_file is None:
            return dataset
        labels = _read_array(self.label_file)
        if labels.ndim == 2 and not get_one_hot_mask(labels).all():
            labels = labels[:, :1]  # QMNIST: the other columns identify the writer and the scan.
        return attach_labels(dataset, parse_label_array(labels, self.label_file), self, self.label_file)

    def _read_images(self) -> ImageDataset:
        values = _read_array(self.file)
        if values.dtype != np.uint8:
            return create_unlabeled_dataset(values, self)
        pixels = np.ascontiguousarray(arrange_images(values, self))  # The type code declares the scale 0..255.
        return ImageDataset(pixels, np.arange(1, len(pixels) + 1))


class _Header(NamedTuple):
    shape: tuple[int, ...]
    dtype: np.dtype


def _contains_labels(file: FileSource, header: _Header) -> bool:
    return len(header.shape) == 1 or (len(header.shape) == 2 and has_label_name(file))


def _read_header(source: FileSource) -> _Header | None:
    with source.open_binary() as file:
        return _parse_header(file, source)


def _parse_header(file: IO[bytes], source: FileSource) -> _Header | None:
    """Return None if `file` is not an IDX file."""
    magic_bytes = file.read(MAGIC_NUMBER.size)
    if len(magic_bytes) < MAGIC_NUMBER.size:
        return None
    zero, type_code, dimension_count = MAGIC_NUMBER.unpack(magic_bytes)
    if zero != 0 or type_code not in DTYPE_BY_TYPE_CODE or not 1 <= dimension_count <= MAX_DIMENSION_COUNT:
        return None
    shape_format = struct.Struct(f">{dimension_count}I")
    shape_bytes = file.read(shape_format.size)
    if len(shape_bytes) < shape_format.size:
        raise DigitsError(f"{source} is truncated inside its header. Download it again.")
    return _Header(shape_format.unpack(shape_bytes), np.dtype(DTYPE_BY_TYPE_CODE[type_code]))


def _read_array(source: FileSource) -> np.ndarray:
    with source.open_binary() as file:
        header = _parse_header(file, source)
        if header is None:
            raise DigitsError(f"{source} is not an IDX file.")
        return read_array_data(file, header.shape, header.dtype, source).reshape(header.shape)
