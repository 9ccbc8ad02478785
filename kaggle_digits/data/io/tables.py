"""Find the tables in a file, a zip or a directory."""

import re
from pathlib import Path, PurePosixPath

from kaggle_digits.data.io.file_source import FileSource, open_zip
from kaggle_digits.errors import DigitsError


def list_tables(path: Path) -> list[FileSource]:
    """Return the CSV members of `path` if it is a zip, or else the file itself."""
    if path.suffix.lower() != ".zip":
        return [FileSource(path)]
    with open_zip(path) as archive:
        members = [PurePosixPath(name) for name in archive.namelist()]
    return [
        FileSource(path, str(member))
        for member in members
        if member.suffix.lower() == ".csv" and not member.name.startswith(".")
    ]


def filter_by_stem(sources: list[FileSource], stem: str) -> list[FileSource]:
    """Return the `sources` that are named `stem`.csv or `stem`.csv.gz, ignoring case."""
    expected_names = (f"{stem}.csv", f"{stem}.csv.gz")
    return [source for source in sources if source.name.lower() in expected_names]


def find_table(path: Path, stem: str) -> FileSource:
    """Return the CSV file that a path refers to.

    Args:
        path: A file, a zip or a directory.
        stem: Selects among several CSV files: the one named `stem`.csv, or else the one with `stem` in its name.

    Raises:
        DigitsError: If `path` does not exist, or does not contain exactly one matching file.
    """
    if not path.exists():
        raise DigitsError(f"{path} does not exist.")
    tables = [FileSource(file) for file in sorted(path.glob("*.csv*"))] if path.is_dir() else list_tables(path)
    if len(tables) == 1:
        return tables[0]
    matches = filter_by_stem(tables, stem)
    if not matches:
        matches = [table for table in tables if re.search(rf"(?<![a-z]){stem}", table.name.lower())]
    if len(matches) != 1:
        raise DigitsError(f"{path} contains {len(tables)} CSV files, and no single {stem}.csv. Pass the file's path.")
    return matches[0]
