"""Select the files that may be tables, and the table of the requested split."""

from collections.abc import Sequence
from pathlib import Path

from kaggle_digits.data.io.file_index import FileIndex
from kaggle_digits.data.io.file_source import FileSource
from kaggle_digits.data.readers.csv_table import CSV_NAME_PATTERN, CsvTable
from kaggle_digits.data.readers.file_names import NAME_PATTERN_BY_SPLIT, has_split_name
from kaggle_digits.data.readers.idx import IdxTable
from kaggle_digits.data.readers.image_directory import IMAGE_SUFFIX_PATTERN
from kaggle_digits.data.readers.table import Table
from kaggle_digits.errors import DigitsError
from kaggle_digits.utils.formatting import format_truncated_list

# Beside more image files than these, an array, a Parquet file or a text file is their metadata and not the dataset.
MAX_ILLUSTRATION_COUNT = 7
ACCEPTED_TABLE_SPLITS = {"train": ("train",), "all": ("train",), "val": ("val",), "test": ("test", "val")}


def list_sibling_candidates(table_format: type[Table], path: Path) -> list[FileSource]:
    """Return the other files in the directory of `path` that may belong to a table in `table_format`."""
    siblings = sorted(sibling for sibling in path.parent.iterdir() if _is_candidate(sibling.name, table_format))
    return [FileSource(sibling) for sibling in siblings if sibling != path and sibling.is_file()]


def list_table_candidates(
    table_format: type[Table], file_index: FileIndex, names: list[str], image_count: int
) -> list[FileSource]:
    """Return the files among `names` that may belong to a table.

    Args:
        table_format: The format to search for.
        file_index: The files of a directory or a zip.
        names: The names in `file_index` that are not images.
        image_count: The number of images in `file_index`.
    """
    names = [name for name in names if _is_candidate(name.rpartition("/")[2], table_format)]
    if table_format is CsvTable and not file_index.is_zip:
        top_level_names = [name for name in names if "/" not in name]
        if image_count or any(map(CSV_NAME_PATTERN.search, top_level_names)):
            names = top_level_names
    if image_count > MAX_ILLUSTRATION_COUNT and table_format is not IdxTable:
        names = list(filter(CSV_NAME_PATTERN.search, names))
    return list(map(file_index.get_source, names))


def select_table(tables: Sequence[Table], path: Path, split: str) -> Table:
    """Return the only one of `tables`, or the one whose name, or else whose path below `path`, denotes `split`."""
    if len(tables) == 1:
        return tables[0]
    for split_name in ACCEPTED_TABLE_SPLITS[split]:
        matches = _list_split_tables(tables, path, split_name)
        if len(matches) == 1:
            return matches[0]
        if matches:
            break
    relative_paths = [get_relative_path(table, path) for table in tables]
    raise DigitsError(
        f"{path} contains several tables, and no single one is named {ACCEPTED_TABLE_SPLITS[split][0]}: "
        f"{format_truncated_list(relative_paths)}. Pass a file that contains only one of them."
    )


def find_validation_table(train_table: Table, tables: Sequence[Table], path: Path) -> Table | None:
    """Return the only one of `tables` that is named as a validation split, if `train_table` is the training split."""
    if train_table not in _list_split_tables(tables, path, "train"):
        return None
    other_tables = [table for table in tables if not has_split_name(table.file.name, "train") and table != train_table]
    # `CsvTable.list_tables` includes every .csv file, such as a list of validation ids.
    matches = [
        table
        for table in _list_split_tables(other_tables, path, "val")
        if not isinstance(table, CsvTable) or table.is_format_of(table.file)
    ]
    return matches[0] if len(matches) == 1 else None


def get_relative_path(table: Table, path: Path) -> str:
    """Return the path of `table` below the directory, zip or .npz file `path`."""
    return "/".join(table.file.path_components[len(path.parts) :])


def describe_selection(table: Table, tables: Sequence[Table]) -> str:
    """Return a message that names `table`, and the other splits among `tables`."""
    skipped_names = [
        other.file.name
        for other in tables
        if other != table and any(has_split_name(other.file.name, split) for split in NAME_PATTERN_BY_SPLIT)
    ]
    if not skipped_names:
        return f"Reading {table}."
    return f"Reading {table}, and leaving out {format_truncated_list(skipped_names)}."


def _list_split_tables(tables: Sequence[Table], path: Path, split_name: str) -> list[Table]:
    return (
        [table for table in tables if table.file.name.lower().partition(".")[0] == split_name]
        or [table for table in tables if has_split_name(table.file.name, split_name)]
        or [table for table in tables if has_split_name(get_relative_path(table, path), split_name)]
    )


def _is_candidate(file_name: str, table_format: type[Table]) -> bool:
    if file_name.startswith(".") or IMAGE_SUFFIX_PATTERN.search(file_name):
        return False
    return bool(table_format.FILE_NAME_PATTERN.search(file_name))
