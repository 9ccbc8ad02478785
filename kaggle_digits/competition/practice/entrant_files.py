"""Find the entrants' files in a directory, and the team of each."""

import os
import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path

from kaggle_digits.errors import DigitsError

TABLE_SUFFIXES = (".csv.gz", ".csv.zip", ".csv", ".tsv", ".txt", ".gz", ".zip")
IGNORED_NAMES = {"__macosx", "thumbs.db", "desktop.ini"}
SAMPLE_STEM_PATTERN = re.compile(r"sample[ _-]?submission( ?\(\d+\))?", re.IGNORECASE)  # A browser appends ` (1)`.


@dataclass(frozen=True)
class EntrantFile:
    path: Path
    name: str  # The printable path, relative to the graded directory.
    team_name: str

    @property
    def is_table(self) -> bool:
        return bool(_get_table_suffix(self.path))

    @property
    def is_csv(self) -> bool:
        return ".csv" in _get_table_suffix(self.path)

    @property
    def has_sample_name(self) -> bool:
        return bool(SAMPLE_STEM_PATTERN.fullmatch(_get_stem(self.path)))


def list_files_by_team(directory: Path) -> dict[str, list[EntrantFile]]:
    """Return each team's files. Each file and each subdirectory at the top of `directory` is named after its team.

    Raises:
        DigitsError: If `directory` is not a directory, or holds no files.
    """
    if not directory.is_dir():
        raise DigitsError(
            f"{directory} is not a directory. Put the entrants' files in one, unpacked if they came as a zip."
        )
    files_by_team: dict[str, list[EntrantFile]] = {}
    for path in sorted(directory.rglob("*")):
        relative_path = path.relative_to(directory)
        if not path.is_file() or _is_ignored(relative_path):
            continue
        is_top_level = path.parent == directory
        team_name = to_printable_text(_get_stem(path) if is_top_level else relative_path.parts[0])
        file = EntrantFile(path, to_printable_text(relative_path), team_name)
        if not (is_top_level and file.has_sample_name):
            files_by_team.setdefault(team_name, []).append(file)
    if not files_by_team:
        raise DigitsError(f"{directory} holds no files to grade.")
    return files_by_team


def to_printable_text(value: object) -> str:
    """Return `str(value)` with a file name's undecodable bytes replaced, and with accents composed."""
    return unicodedata.normalize("NFC", os.fsencode(str(value)).decode(errors="replace"))


def _is_ignored(path: Path) -> bool:
    return any(part.startswith(".") or part.lower() in IGNORED_NAMES for part in path.parts)


def _get_table_suffix(path: Path) -> str:
    """Return the first of `TABLE_SUFFIXES` that ends the file's name, or an empty string."""
    return next((suffix for suffix in TABLE_SUFFIXES if path.name.lower().endswith(suffix)), "")


def _get_stem(path: Path) -> str:
    suffix = _get_table_suffix(path)
    return path.name[: -len(suffix)] if suffix else path.stem
