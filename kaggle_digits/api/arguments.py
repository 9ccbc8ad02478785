"""Conversion of the API's arguments."""

from pathlib import Path

StrPath = Path | str


def to_optional_path(path: StrPath | None) -> Path | None:
    return None if path is None else Path(path).expanduser()
