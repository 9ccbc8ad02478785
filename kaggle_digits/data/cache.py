"""A disk cache for parsed and preprocessed images. A missing, corrupt or read-only cache only makes reading slower."""

import hashlib
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np

from kaggle_digits.data.cache_entries import CACHE_VERSION, ContentHashEntry
from kaggle_digits.data.io.file_source import FileSource
from kaggle_digits.errors import DigitsError
from kaggle_digits.utils import files

TIMESTAMP_RESOLUTION_SECONDS = 2  # A file that changed more recently can change again and keep its timestamps.
KEY_HASH_LENGTH = 24
MEMORY_MAPPED_FIELD = "pixels"  # Stored in an `.npy` file of its own, so that a command reads only the images it uses.


def load_or_compute[Entry](
    entry_type: type[Entry],
    compute_entry: Callable[[], Entry],
    cache_directory: Path | None,
    *,
    key: object,
    slot: object = None,
) -> Entry:
    """Return the cached entry for `key`, or compute and store it.

    Args:
        entry_type: A schema from `cache_entries`.
        compute_entry: Called on a cache miss.
        cache_directory: None disables the cache.
        key: A value whose `repr` identifies the entry's content.
        slot: A value whose `repr` identifies the entry's source, by default `key`. A new entry replaces the others in
            its slot, so that a source that changes leaves no stale entries.
    """
    if cache_directory is None:
        return compute_entry()
    slot_hash = _hash_key(slot or key)
    path = cache_directory / f"{slot_hash}-{_hash_key((key, CACHE_VERSION))}.npz"
    with suppress(DigitsError, OSError, ValueError, EOFError, TypeError):  # Missing, corrupt, or of another schema.
        return entry_type(**_read_entry_arrays(path))
    entry = compute_entry()
    with suppress(OSError):  # A read-only workspace, or a full disk.
        for stale_path in list(cache_directory.glob(f"{slot_hash}-*.np[yz]")):
            stale_path.unlink(missing_ok=True)
        _write_entry_arrays(path, vars(entry))
    return entry


def get_content_hash(source: FileSource, cache_directory: Path) -> str:
    """Return the content hash of `source`. It is cached in `cache_directory` until the file's metadata changes."""
    stat = source.path.stat()
    if time.time() - max(stat.st_mtime, stat.st_ctime) <= TIMESTAMP_RESOLUTION_SECONDS:
        return source.compute_content_hash()
    entry = load_or_compute(
        ContentHashEntry,
        lambda: ContentHashEntry(np.array(source.compute_content_hash())),
        cache_directory,
        key=(stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns),
        slot=(str(source.path.absolute()), source.member),
    )
    return str(entry.hash)


def _read_entry_arrays(path: Path) -> dict[str, np.ndarray]:
    arrays = files.read_arrays(path)
    if MEMORY_MAPPED_FIELD in arrays:
        arrays[MEMORY_MAPPED_FIELD] = np.asarray(np.load(path.with_suffix(".npy"), mmap_mode="c"))
    return arrays


def _write_entry_arrays(path: Path, arrays: dict[str, np.ndarray]) -> None:
    if MEMORY_MAPPED_FIELD in arrays:
        with files.atomic_write(path.with_suffix(".npy")) as file:
            np.save(file, arrays[MEMORY_MAPPED_FIELD])
        arrays = arrays | {MEMORY_MAPPED_FIELD: np.array(0)}  # A placeholder.
    files.write_arrays(path, **arrays)


def _hash_key(key: object) -> str:
    return hashlib.sha256(ascii(key).encode()).hexdigest()[:KEY_HASH_LENGTH]
