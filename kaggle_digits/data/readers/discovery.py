"""Detect the format of a dataset, and select the files of the requested split."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from kaggle_digits.data.io.file_index import FileIndex, split_path
from kaggle_digits.data.io.file_source import FileSource
from kaggle_digits.data.readers.csv_schema import infer_schema
from kaggle_digits.data.readers.csv_table import CsvTable
from kaggle_digits.data.readers.image_directory import (
    ACCEPTED_SPLIT_NAMES,
    IMAGE_SUFFIX_PATTERN,
    ImageDirectory,
    get_split_name,
    list_image_directory,
)
from kaggle_digits.data.readers.registry import TABLE_FORMATS, Table, detect_table_format
from kaggle_digits.data.readers.table_selection import (
    describe_selection,
    find_validation_table,
    get_relative_path,
    list_sibling_candidates,
    list_table_candidates,
    select_table,
)
from kaggle_digits.errors import DigitsError
from kaggle_digits.utils.formatting import format_truncated_list

IMAGE_SIGNATURE_PATTERN = re.compile(rb"\xff\xd8\xff|\x89PNG|GIF8|II\*\0|MM\0\*|RIFF....WEBP|....ftyp", re.DOTALL)
IMAGE_SIGNATURE_LENGTH = 12
NON_IMAGE_SUFFIX_PATTERN = re.compile(
    r"\.(txt|csv|json|xml|ya?ml|md|db|ini|py|ipynb|html|pdf|zip|np[yz]|parquet|mov|mp4)$", re.IGNORECASE
)


@dataclass(frozen=True)
class ValidationSplit:
    """The predefined validation set of a directory, a zip or an .npz file.

    Attributes:
        path: The directory or file that contains both splits.
        train_name: The name of the training split in `path`.
        name: The name of the validation split in `path`.
        table: The validation table, or None if the split is a directory of image files.
    """

    path: Path
    train_name: str
    name: str
    table: Table | None = None

    def discover_source(self) -> "DatasetSource":
        """Return the files of the validation set."""
        return _create_table_source(self.table) if self.table else discover_source(self.path, "val")


@dataclass(frozen=True)
class DatasetSource:
    """The files of a dataset, which have not been read yet.

    Attributes:
        content: A table or image files.
        unlabeled_reason: The error message for a caller that needs labels, if the dataset has none.
        warnings: Messages about which files are read and which are skipped.
        validation_split: The predefined validation set that accompanies a training split, if there is one.
    """

    content: Table | ImageDirectory
    unlabeled_reason: str
    warnings: list[str] = field(default_factory=list)
    validation_split: ValidationSplit | None = None

    def list_files(self) -> set[Path]:
        """Return the resolved paths of the source's files. For a member of a zip, that is the zip's path."""
        content = self.content
        if isinstance(content, ImageDirectory):
            sources = [content.file_index.get_source(name) for name in content.file_index.names]
        else:
            sources = content.list_files()
        return {path.resolve() for path in {source.path for source in sources}}


def discover_source(path: Path | FileSource, split: str) -> DatasetSource:
    """Detect the format of a dataset.

    Args:
        path: A table, an image, a directory or a zip. A `FileSource` is always a pixel CSV.
        split: The part to select if the source has a predefined split: `train`, `val`, `test` or `all`.

    Raises:
        DigitsError: If `path` does not exist, contains no dataset, or is ambiguous.
    """
    if isinstance(path, FileSource):
        return _create_table_source(CsvTable(path))
    if not path.exists():
        raise DigitsError(f"{path} does not exist.")
    if path.is_dir() or path.suffix.lower() == ".zip":
        return _discover_in_directory(path, split)
    file = FileSource(path)
    if _has_image_signature(file) or IMAGE_SUFFIX_PATTERN.search(path.name):
        return _create_image_source(path, FileIndex.from_single_file(path), [path.name], split)
    return _discover_in_file(file, split)


def _discover_in_file(file: FileSource, split: str) -> DatasetSource:
    """Return the table of `split` in `file`, with the label file from the same directory."""
    table_format = detect_table_format(file)
    tables = table_format.list_tables_in_file(file, list_sibling_candidates(table_format, file.path))
    table = select_table(tables, file.path, split)
    return _create_selected_table_source(table, tables, file.path) if len(tables) > 1 else _create_table_source(table)


def _discover_in_directory(path: Path, split: str) -> DatasetSource:
    """Search a directory or a zip for a table of each format in turn, and then for images."""
    file_index = FileIndex.from_path(path)
    image_names = [name for name in file_index.names if IMAGE_SUFFIX_PATTERN.search(name)]
    other_names = sorted(file_index.metadata_by_name.keys() - image_names)
    errors = []
    for table_format in TABLE_FORMATS:
        candidates = list_table_candidates(table_format, file_index, other_names, len(image_names))
        try:
            if tables := table_format.list_tables(candidates):
                return _discover_table(tables, path, split, image_names)
        except DigitsError as error:
            errors.append(error)
    if image_names:
        unknown_names = _list_files_of_unknown_type(other_names, image_names)
        return _create_image_source(path, file_index, image_names, split, unknown_names)
    if errors:
        raise errors[-1]  # Any dataset may include CSV files, so the error of a later format is more specific.
    raise DigitsError(f"{path} contains no images, and no table of pixels in CSV, IDX, NumPy or Parquet format.")


def _discover_table(tables: Sequence[Table], path: Path, split: str, image_names: list[str]) -> DatasetSource:
    """Return the table of `split`. Raise if `split` is an image directory and the table belongs to another split."""
    table = select_table(tables, path, split)
    if isinstance(table, CsvTable):
        infer_schema(table.file)  # Raises if it is not a pixel CSV, but for example the labels of the image files.
    stem = "train" if split == "all" else split
    image_splits = {get_split_name(split_path(name)[0]) for name in image_names if "/" in name}
    table_split = get_split_name(table.file.name.partition(".")[0])
    if stem in image_splits and table_split not in (stem, None):
        raise DigitsError(f"{table} is not the {stem} split of {path}.")
    return _create_selected_table_source(table, tables, path)


def _create_selected_table_source(table: Table, tables: Sequence[Table], path: Path) -> DatasetSource:
    """Return the source of `table`, which was selected from the `tables` in `path`."""
    source = _create_table_source(table, [describe_selection(table, tables)])
    validation_table = find_validation_table(table, tables, path)
    if validation_table is None:
        return source
    train_name, name = get_relative_path(table, path), get_relative_path(validation_table, path)
    return replace(source, validation_split=ValidationSplit(path, train_name, name, validation_table))


def _create_table_source(table: Table, warnings: Sequence[str] = ()) -> DatasetSource:
    return DatasetSource(table.resolve_content(), f"{table} {table.MISSING_LABELS_MESSAGE}", list(warnings))


def _create_image_source(
    path: Path, file_index: FileIndex, image_names: list[str], split: str, unknown_names: Sequence[str] = ()
) -> DatasetSource:
    """Return a source of `image_names`, and of the `unknown_names` whose content starts like an image."""
    detected_names = [name for name in unknown_names if _has_image_signature(file_index.get_source(name))]
    skipped_names = sorted(set(unknown_names) - set(detected_names))
    directory = list_image_directory(file_index, image_names + detected_names, split)

    warnings = []
    if skipped_splits := [name for name in directory.image_counts_by_split if name not in directory.selected_splits]:
        warning = (
            f"{path} has a predefined split: reading {_format_splits(directory, directory.selected_splits)}, "
            f"and leaving out {_format_splits(directory, skipped_splits)}."
        )
        if split == "train":
            warning += " `evaluate` and `predict` read its test split."
        warnings.append(warning)
    if skipped_names:
        warnings.append(f"Not read, since they are in no known image format: {format_truncated_list(skipped_names)}.")
    validation_split = _find_validation_directories(path, directory)
    return DatasetSource(directory, _describe_missing_labels(path, directory), warnings, validation_split)


def _find_validation_directories(path: Path, directory: ImageDirectory) -> ValidationSplit | None:
    for split_name in ACCEPTED_SPLIT_NAMES["val"]:
        if names := [name for name in directory.image_counts_by_split if get_split_name(name) == split_name]:
            return ValidationSplit(path, format_truncated_list(directory.selected_splits), format_truncated_list(names))
    return None


def _format_splits(directory: ImageDirectory, split_names: list[str]) -> str:
    return ", ".join(f"{name} ({directory.image_counts_by_split[name]:,} images)" for name in split_names)


def _describe_missing_labels(path: Path, directory: ImageDirectory) -> str:
    if directory.unlabeled_files:
        return (
            f"{path} has images outside its class directories: {format_truncated_list(directory.unlabeled_files)}. "
            "Move them into a class directory, or remove them."
        )
    subject = f"{format_truncated_list(directory.selected_splits)} in {path}" if directory.selected_splits else path
    return f"{subject} has no labels, which need a directory for each of two or more classes."


def _list_files_of_unknown_type(other_names: list[str], image_names: list[str]) -> list[str]:
    """Return the `other_names` that share a directory with an image and have no known suffix."""
    unknown_names = [name for name in other_names if not NON_IMAGE_SUFFIX_PATTERN.search(name)]
    if not unknown_names:
        return []
    image_directories = {name.rpartition("/")[0] for name in image_names}
    return [name for name in unknown_names if name.rpartition("/")[0] in image_directories]


def _has_image_signature(source: FileSource) -> bool:
    with source.open_binary() as file:
        return bool(IMAGE_SIGNATURE_PATTERN.match(file.read(IMAGE_SIGNATURE_LENGTH)))
