"""Read NumPy's .npy and .npz files, such as Keras's mnist.npz. Nothing is unpickled."""

import io
import re
import tokenize
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, NamedTuple, Self, cast

import numpy as np

from kaggle_digits.data.dataset import ImageDataset
from kaggle_digits.data.io.arrays import read_array_data
from kaggle_digits.data.io.file_source import FileSource, open_zip
from kaggle_digits.data.readers.file_names import find_label_file, has_label_name
from kaggle_digits.data.readers.image_arrays import create_unlabeled_dataset
from kaggle_digits.data.readers.labels import attach_labels, parse_label_array
from kaggle_digits.data.readers.table import Table
from kaggle_digits.errors import DigitsError

NPY_SIGNATURE = b"\x93NUMPY"
ZIP_SIGNATURE = b"PK\x03\x04"
NPY_SUFFIX = ".npy"


class NumpyTable(Table):
    """An array of images, with the array of their labels. Each is an .npy file or a member of an .npz file."""

    FILE_NAME_PATTERN = re.compile(r"\.np[yz](\.gz)?$", re.IGNORECASE)
    MISSING_LABELS_MESSAGE = "has no array of labels with a matching name, such as y_train for x_train."

    @classmethod
    def is_format_of(cls, file: FileSource) -> bool:
        return file.has_signature(NPY_SIGNATURE) or _is_npz(file)

    @classmethod
    def list_tables(cls, files: Sequence[FileSource]) -> list[Self]:
        arrays_by_file = {file: _list_arrays(file) for file in files if cls.is_format_of(file)}
        label_arrays = [array for arrays in arrays_by_file.values() for array in arrays if _contains_labels(array)]
        tables = []
        for arrays in arrays_by_file.values():
            own_label_arrays = [array for array in arrays if array in label_arrays]
            for array in arrays:
                if array in label_arrays:
                    continue
                # `numpy.savez(file, images, labels)` gives names that do not match: arr_0 and arr_1.
                is_positional_pair = [array.name for array in own_label_arrays] == ["arr_1"]
                label_array = own_label_arrays[0] if is_positional_pair else find_label_file(array, label_arrays)
                tables.append(cls(array, label_array))
        return tables

    def read_dataset(self, cache_directory: Path | None) -> ImageDataset:
        if not isinstance(self.file, _NpzMember) and _is_npz(self.file):
            raise DigitsError(f"{self} has no array of images. Pass the image file; its labels are found by name.")
        dataset = create_unlabeled_dataset(_read_array(self.file), self)
        if self.label_file is None:
            return dataset
        names = parse_label_array(_read_array(self.label_file), self.label_file)
        return attach_labels(dataset, names, self, self.label_file)


@dataclass(frozen=True)
class _NpzMember(FileSource):
    """The array `array_name` of an .npz file, which may itself be a member of a zip."""

    array_name: str = ""

    def __str__(self) -> str:
        return f"{self.array_name} in {super().__str__()}"

    @property
    def path_components(self) -> tuple[str, ...]:
        return (*super().path_components, self.array_name)

    @contextmanager
    def open_binary(self) -> Iterator[io.BufferedReader]:
        with (
            super().open_binary() as npz_file,
            open_zip(self.path, npz_file) as archive,
            archive.open(self.array_name + NPY_SUFFIX) as file,
        ):
            yield cast(io.BufferedReader, file)


class _Header(NamedTuple):
    shape: tuple[int, ...]
    is_fortran_order: bool
    dtype: np.dtype


def _is_npz(file: FileSource) -> bool:
    return ".npz" in file.name.lower() and file.has_signature(ZIP_SIGNATURE)


def _list_arrays(source: FileSource) -> list[FileSource]:
    if not _is_npz(source):
        return [source]
    with source.open_binary() as file, open_zip(source.path, file) as archive:
        names = [name.removesuffix(NPY_SUFFIX) for name in archive.namelist() if name.endswith(NPY_SUFFIX)]
    return [_NpzMember(source.path, source.member, name) for name in names]


def _contains_labels(source: FileSource) -> bool:
    """Return whether the array `source` is something other than images: labels, or metadata such as class names."""
    with source.open_binary() as file:
        header = _parse_header(file, source)
    if header.dtype.hasobject:  # Its shape says nothing about its content. Reading it reports the error.
        return has_label_name(source)
    return len(header.shape) < 2 or (len(header.shape) == 2 and (header.shape[1] == 1 or has_label_name(source)))


def _parse_header(file: IO[bytes], source: FileSource) -> _Header:
    try:
        major_version, _ = np.lib.format.read_magic(file)
        if major_version == 1:
            return _Header(*np.lib.format.read_array_header_1_0(file))
        return _Header(*np.lib.format.read_array_header_2_0(file))
    except (ValueError, tokenize.TokenError) as error:
        raise DigitsError(f"{source} is a corrupt NumPy array ({error}). Download it again.") from None


def _read_array(source: FileSource) -> np.ndarray:
    with source.open_binary() as file:
        header = _parse_header(file, source)
        if header.dtype.hasobject:
            raise DigitsError(
                f"{source} contains pickled Python objects, which are never loaded because they can run code. "
                "Save it as an array of numbers or strings."
            )
        shape = header.shape or (1,)
        values = read_array_data(file, shape, header.dtype, source)
    return values.reshape(shape, order="F" if header.is_fortran_order else "C")
