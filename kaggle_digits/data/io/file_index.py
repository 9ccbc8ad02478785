"""List the files of a directory or a zip, without hidden files and operating system metadata."""

import os
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from kaggle_digits.data.io.file_source import FileSource, open_zip, translate_archive_errors
from kaggle_digits.errors import DigitsError

MAX_FILE_COUNT = 2_000_000
IGNORED_NAMES = {"__MACOSX", "__pycache__", "@eaDir", "$RECYCLE.BIN"}
READ_FLAGS = os.O_RDONLY | getattr(os, "O_BINARY", 0)
# A file's size, followed by other values that change with its content. A plain tuple, so that `marshal` accepts it.
FileMetadata = tuple[int, ...]


@dataclass(frozen=True)
class FileIndex:
    """The files in the directory or zip at `path`. A file's name is its path relative to `path`."""

    path: Path
    metadata_by_name: dict[str, FileMetadata]
    is_zip: bool = False

    @classmethod
    def from_path(cls, path: Path) -> "FileIndex":
        """Return the index of the directory or zip at `path`."""
        if path.is_dir():
            return cls(path, _scan_directory(path))
        return cls(path, _scan_zip(path), is_zip=True)

    @classmethod
    def from_single_file(cls, path: Path) -> "FileIndex":
        """Return an index that contains only the file at `path`."""
        return cls(path.parent, {path.name: _get_metadata(path.stat())})

    @property
    def names(self) -> list[str]:
        return list(self.metadata_by_name)

    def get_size(self, name: str) -> int:
        """Return the uncompressed size of the file `name`, in bytes."""
        return self.metadata_by_name[name][0]

    def get_source(self, name: str) -> FileSource:
        """Return a `FileSource` for the file `name`."""
        return FileSource(self.path, name) if self.is_zip else FileSource(self.path / name)

    @contextmanager
    def open_reader(self) -> Iterator[Callable[[str], bytes]]:
        """Yield a thread-safe function that takes a file's name and returns its content."""
        path_prefix = f"{self.path}/"

        def read_file(name: str) -> bytes:
            descriptor = os.open(path_prefix + name, READ_FLAGS)  # Takes half the time of `open`.
            try:
                return os.read(descriptor, self.get_size(name))
            finally:
                os.close(descriptor)

        def read_member(name: str) -> bytes:
            with archive.open(name) as file:
                return file.read(self.get_size(name))  # With a size, `zipfile` decompresses no more than that.

        if self.is_zip:
            with open_zip(self.path) as archive, translate_archive_errors(self.path):
                yield read_member
        else:
            yield read_file


@dataclass(frozen=True, kw_only=True)
class EmbeddedFileIndex(FileIndex):
    """Files that were read into memory from the cells of the table at `path`."""

    sources_by_name: dict[str, FileSource] = field(repr=False)
    contents_by_name: dict[str, bytes] = field(repr=False)

    @classmethod
    def from_contents(cls, path: Path, contents: dict[FileSource, bytes]) -> "EmbeddedFileIndex":
        """Return an index of `contents`. Each key describes a cell, has a unique name and cannot be opened."""
        contents_by_name = {source.name: content for source, content in contents.items()}
        return cls(
            path,
            {name: (len(content), zlib.crc32(content)) for name, content in contents_by_name.items()},
            sources_by_name=dict(zip(contents_by_name, contents, strict=True)),
            contents_by_name=contents_by_name,
        )

    def get_source(self, name: str) -> FileSource:
        return self.sources_by_name[name]

    @contextmanager
    def open_reader(self) -> Iterator[Callable[[str], bytes]]:
        yield self.contents_by_name.__getitem__


def split_path(name: str) -> list[str]:
    """Return the components of the path `name`. Some Windows tools write backslashes into zips."""
    components = name.replace("\\", "/").split("/")
    if "" in components or "." in components:
        return [component for component in components if component not in ("", ".")]
    return components


def _is_ignored(component: str) -> bool:
    return component.startswith(".") or component in IGNORED_NAMES


def _get_metadata(stat: os.stat_result) -> FileMetadata:
    return stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns, stat.st_ino


def _scan_zip(path: Path) -> dict[str, FileMetadata]:
    with open_zip(path) as archive:
        return {
            member.filename: (member.file_size, member.CRC)
            for member in archive.infolist()
            if not any(map(_is_ignored, split_path(member.filename))) and not member.is_dir()
        }


def _scan_directory(root: Path) -> dict[str, FileMetadata]:
    """Scan `root` recursively, following the symbolic links that do not form a cycle."""
    metadata_by_name = {}
    pending_directories: list[tuple[str, tuple[Path, ...]]] = [("", (root.resolve(),))]
    while pending_directories:
        prefix, ancestors = pending_directories.pop()
        with os.scandir(root / prefix) as entries:
            for entry in entries:
                if _is_ignored(entry.name):
                    continue
                if entry.is_file():
                    metadata_by_name[prefix + entry.name] = _get_metadata(entry.stat())
                elif entry.is_dir():
                    resolved_path = Path(entry).resolve()
                    if not any(ancestor.is_relative_to(resolved_path) for ancestor in ancestors):
                        pending_directories.append((f"{prefix}{entry.name}/", (*ancestors, resolved_path)))
                elif not os.path.exists(entry):  # A broken link is listed, so that reading it reports an error.
                    metadata_by_name[prefix + entry.name] = _get_metadata(entry.stat(follow_symlinks=False))
        if len(metadata_by_name) > MAX_FILE_COUNT:
            raise DigitsError(f"{root} contains more than the limit of {MAX_FILE_COUNT:,} files.")
    return metadata_by_name
