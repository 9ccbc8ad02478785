"""A kernel's `results.zip`, which has the layout of a workspace."""

import re
import zipfile
from collections.abc import Iterable
from pathlib import Path

from kaggle_digits.data.io.file_source import ARCHIVE_ERRORS
from kaggle_digits.errors import DigitsError
from kaggle_digits.kernels import RESULTS_FILE
from kaggle_digits.utils import files

MAX_EXTRACTED_BYTES = 2**32
MAX_MEMBER_COUNT = 50_000
MEMBER_NAME_PATTERN = re.compile(r"(runs|studies)(/\w[\w .+=-]*)*/?")
ZIP_ENCRYPTED_FLAG = 0x1
MAX_QUOTED_NAME_LENGTH = 200


def write_archive(archive_path: Path, workspace_root: Path, paths: Iterable[Path]) -> None:
    """Write the files among `paths` to `archive_path`, named relative to `workspace_root`."""
    with files.atomic_write(archive_path) as file, zipfile.ZipFile(file, "w") as archive:
        for path in sorted(filter(Path.is_file, paths)):
            archive.write(path, path.relative_to(workspace_root))


def extract_archive(archive_path: Path, output_directory: Path) -> None:
    """Extract `archive_path` into the empty `output_directory`. A symbolic link becomes a regular file.

    Raises:
        DigitsError: If the archive is corrupt or too large, or has a member that no kernel writes.
    """
    try:
        with zipfile.ZipFile(archive_path) as archive:
            _check_members(archive.infolist(), archive_path.name)
            archive.extractall(output_directory)
    except ARCHIVE_ERRORS as error:
        raise DigitsError(f"{archive_path.name} is corrupt ({error}). Nothing was changed. Fetch it again.") from None


def _check_members(members: list[zipfile.ZipInfo], archive_name: str) -> None:
    if any(member.filename == RESULTS_FILE for member in members):
        raise DigitsError(
            f"{archive_name} holds all of a kernel's output. Extract it, and name the {RESULTS_FILE} inside."
        )
    if len(members) > MAX_MEMBER_COUNT or sum(member.file_size for member in members) > MAX_EXTRACTED_BYTES:
        raise DigitsError(
            f"{archive_name} extracts to more than the limit of {MAX_EXTRACTED_BYTES >> 30} GB or "
            f"{MAX_MEMBER_COUNT:,} files."
        )
    for member in members:
        if not MEMBER_NAME_PATTERN.fullmatch(member.filename) or member.flag_bits & ZIP_ENCRYPTED_FLAG:
            raise DigitsError(
                f"{archive_name} holds {member.filename[:MAX_QUOTED_NAME_LENGTH]!r}, which is outside runs/ and "
                "studies/ or is encrypted. No kernel writes that, so nothing was imported."
            )
