"""Atomic writes, file locks, and versioned JSON and array files."""

import errno
import json
import os
import uuid
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, Any

import numpy as np

from kaggle_digits.errors import DigitsError

FORMAT_VERSION = 1
LOCK_TIMEOUT_SECONDS = 90
MAX_TEMPORARY_STEM_LENGTH = 60  # Keeps a temporary file's name within the file system's limit.
ADVICE_BY_ERRNO = {
    **dict.fromkeys((errno.ENOSPC, errno.EDQUOT, errno.EFBIG), "Free some space, and run the command again."),
    **dict.fromkeys((errno.EACCES, errno.EPERM, errno.EROFS), "Use a directory that you may write to."),
}


class WriteError(DigitsError, OSError):
    """The disk is full or the directory is read-only."""


class CorruptFileError(DigitsError):
    """A stored file does not match its format."""

    def __init__(self, origin: object) -> None:
        super().__init__(f"{origin} is corrupt. Repair it or restore a copy; it was not modified.")


def format_timestamp(moment: datetime | None = None) -> str:
    """Return a UTC time, by default the current one, in ISO 8601."""
    return (moment or datetime.now(UTC)).strftime("%Y-%m-%dT%H:%M:%SZ")


@contextmanager
def translate_write_errors(path: Path) -> Iterator[None]:
    """Turn a full disk or a missing permission into a `WriteError` that names `path` and the next step."""
    try:
        yield
    except OSError as error:
        if error.errno not in ADVICE_BY_ERRNO:
            raise
        raise WriteError(f"Cannot write {path}: {error.strerror}. {ADVICE_BY_ERRNO[error.errno]}") from None


@contextmanager
def atomic_write(path: Path) -> Iterator[IO[bytes]]:
    """Yield a temporary file that is renamed to `path` when the block succeeds."""
    temporary_path = path.with_name(f".{path.name[:MAX_TEMPORARY_STEM_LENGTH]}.{uuid.uuid4().hex[:8]}.tmp")
    with translate_write_errors(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with temporary_path.open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            temporary_path.replace(path)
        finally:
            temporary_path.unlink(missing_ok=True)


def remove_temporary_files(directory: Path) -> None:
    """Delete the temporary files of killed `atomic_write` calls. No other process may be writing to `directory`."""
    for path in directory.rglob(".*.????????.tmp"):
        path.unlink(missing_ok=True)


@contextmanager
def acquire_lock(path: Path, timeout_message: str, timeout_seconds: float = LOCK_TIMEOUT_SECONDS) -> Iterator[None]:
    """Hold an exclusive lock between processes. A killed process releases its lock.

    Args:
        path: The lock file.
        timeout_message: The message of the `DigitsError` that is raised on a timeout.
        timeout_seconds: How long to wait for another process to release the lock.
    """
    from filelock import FileLock, Timeout  # Kaggle's image may lack it, and a kernel takes no lock.

    lock = FileLock(path)
    try:
        with translate_write_errors(path.parent):
            path.parent.mkdir(parents=True, exist_ok=True)
            lock.acquire(timeout=timeout_seconds)
    except Timeout:
        raise DigitsError(timeout_message) from None
    try:
        yield
    finally:
        lock.release()


def write_text(path: Path, text: str) -> None:
    with atomic_write(path) as file:
        file.write(text.encode())


def format_versioned_json(values: Mapping[str, Any], format_version: int = FORMAT_VERSION) -> str:
    return json.dumps({"format": format_version, **values}, indent=1) + "\n"


def write_json(path: Path, values: Mapping[str, Any], format_version: int = FORMAT_VERSION) -> None:
    write_text(path, format_versioned_json(values, format_version))


def parse_versioned_json(text: str, origin: object, max_format_version: int = FORMAT_VERSION) -> dict[str, Any]:
    """Return a stored JSON object without its `format` key.

    Args:
        text: The JSON text.
        origin: Names the text in error messages.
        max_format_version: The highest `format` that is accepted.
    """
    try:
        values = dict(json.loads(text))
        format_version = int(values.pop("format"))
    except (ValueError, KeyError, TypeError):
        raise CorruptFileError(origin) from None
    if format_version > max_format_version:
        raise DigitsError(
            f"{origin} has format {format_version}, and this version reads {max_format_version}. Upgrade kaggle-digits."
        )
    return values


def read_json(path: Path, max_format_version: int = FORMAT_VERSION) -> dict[str, Any]:
    return parse_versioned_json(path.read_text(encoding="utf-8-sig", errors="replace"), path, max_format_version)


def write_arrays(path: Path, **arrays: Any) -> None:
    """Save the arrays that are not None as an `.npz` file."""
    with atomic_write(path) as file:
        np.savez(file, **{name: array for name, array in arrays.items() if array is not None})


def read_arrays(path: Path) -> dict[str, np.ndarray]:
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
            return {name: archive[name] for name in archive.files}
    except OSError as error:
        raise DigitsError(f"Cannot read {path}: {error.strerror}.") from None
    except (ValueError, EOFError, zipfile.BadZipFile):
        raise CorruptFileError(path) from None
