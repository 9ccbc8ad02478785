"""Find and open a data file that is plain, gzipped or a member of a zip."""

import gzip
import hashlib
import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO, Any

from kaggle_digits.data.io.deflate64 import Deflate64ZipFile
from kaggle_digits.errors import DigitsError

ARCHIVE_ERRORS = (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError, NotImplementedError)
MAX_UNCOMPRESSED_BYTES = 2**34  # Of a file, or of all members of a zip.
MAX_COMPRESSION_RATIO = 200
MAX_BYTES_WITHOUT_RATIO_CHECK = 2**26
GZIP_SIGNATURE = b"\x1f\x8b"
ZIP_ENCRYPTED_FLAG = 0x1
SIGNATURE_SEARCH_LENGTH = 1024
NON_CSV_SIGNATURES = {
    r"\s*<(!doctype|html|head|\?xml)": "a web page, probably a login page. Sign in and download the file again",
    r"version https://git-lfs": "a Git LFS pointer and not the data. Fetch the data with `git lfs pull`",
    r"PK\x03\x04": "a zip or an Excel workbook. Give a zip the suffix .zip, or save the sheet as CSV",
    r"(?s).*\x00": "not UTF-8 text. Save it as CSV (UTF-8)",
}


@dataclass(frozen=True)
class FileSource:
    """The file at `path`, or the file named `member` in the zip at `path`."""

    path: Path
    member: str | None = None

    def __str__(self) -> str:
        return f"{self.member} in {self.path}" if self.member else str(self.path)

    @property
    def name(self) -> str:
        """The file's name, without its directories."""
        return self.path_components[-1]

    @property
    def path_components(self) -> tuple[str, ...]:
        """The components of `path`, followed by those of `member`."""
        return self.path.parts + PurePosixPath(self.member or "").parts

    def has_signature(self, signature: bytes) -> bool:
        """Return whether the decompressed content starts with `signature`."""
        with self.open_binary() as file:
            return file.read(len(signature)) == signature

    def compute_content_hash(self) -> str:
        """Return the SHA-256 of the bytes at `path` and the name of `member`."""
        with self.path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256")
        digest.update((self.member or "").encode())
        return digest.hexdigest()

    @contextmanager
    def open_binary(self) -> Iterator[io.BufferedReader]:
        """Open the decompressed content.

        Raises:
            DigitsError: If an archive is corrupt, or the content exceeds a size limit.
        """
        with translate_archive_errors(self.path), ExitStack() as stack:
            file: Any  # The three file classes have no common base class with `peek`.
            if self.member:
                archive = stack.enter_context(open_zip(self.path))
                file = stack.enter_context(archive.open(self.member))
            else:
                file = stack.enter_context(self.path.open("rb"))
            check_uncompressed_size(self.path, self.path.stat().st_size)
            if file.peek(len(GZIP_SIGNATURE)).startswith(GZIP_SIGNATURE):
                file = _SizeLimitedGzipFile(self.path, fileobj=file)
            yield file

    @contextmanager
    def open_text(self) -> Iterator[io.TextIOWrapper]:
        """Open the decompressed content as UTF-8.

        Raises:
            DigitsError: If the content matches one of `NON_CSV_SIGNATURES`.
        """
        with self.open_binary() as binary_file, io.TextIOWrapper(binary_file, "utf-8-sig", "replace") as file:
            prefix = file.read(SIGNATURE_SEARCH_LENGTH)
            for pattern, description in NON_CSV_SIGNATURES.items():
                if re.match(pattern, prefix, re.IGNORECASE):
                    raise DigitsError(f"{self} is {description}.")
            file.seek(0)
            yield file


class _SizeLimitedGzipFile(gzip.GzipFile):
    """Checks the size limits before each read, because a gzip header does not give the uncompressed size."""

    def __init__(self, path: Path, fileobj: IO[bytes]) -> None:
        super().__init__(fileobj=fileobj, mode="rb")
        self.path = path

    def read(self, size: int | None = -1) -> bytes:
        check_uncompressed_size(self.path, self.tell())
        return super().read(size)

    def read1(self, size: int = -1) -> bytes:
        check_uncompressed_size(self.path, self.tell())
        return super().read1(size)


def check_uncompressed_size(path: Path, byte_count: int) -> None:
    """Raise if `byte_count` bytes are too many for the decompressed content of the file at `path`."""
    if byte_count > MAX_UNCOMPRESSED_BYTES:
        raise DigitsError(f"{path} exceeds the limit of {MAX_UNCOMPRESSED_BYTES // 2**30} GB.")
    if byte_count > MAX_BYTES_WITHOUT_RATIO_CHECK and byte_count > MAX_COMPRESSION_RATIO * path.stat().st_size:
        raise DigitsError(
            f"{path} decompresses to more than the limit of {MAX_COMPRESSION_RATIO} times its size. Extract it first."
        )


def open_zip(path: Path, file: IO[bytes] | None = None) -> zipfile.ZipFile:
    """Open the zip at `path`, or the zip `file` that was read from it. The caller closes it.

    Raises:
        DigitsError: If the zip is corrupt or encrypted, or exceeds a size limit.
    """
    with translate_archive_errors(path), ExitStack() as stack:
        archive = stack.enter_context(Deflate64ZipFile(file or path))
        if any(member.flag_bits & ZIP_ENCRYPTED_FLAG for member in archive.infolist()):
            raise DigitsError(f"{path} has a password. Extract it first.")
        check_uncompressed_size(path, sum(member.file_size for member in archive.infolist()))
        stack.pop_all()
    return archive


@contextmanager
def translate_archive_errors(path: Path) -> Iterator[None]:
    """Turn each of `ARCHIVE_ERRORS` into a `DigitsError` that names `path`."""
    try:
        yield
    except NotImplementedError as error:
        raise DigitsError(f"{path} uses a zip feature that cannot be read ({error}). Extract it first.") from None
    except ARCHIVE_ERRORS as error:
        raise DigitsError(f"{path} is a corrupt archive ({error}). Delete it and download it again.") from None
