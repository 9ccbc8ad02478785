"""Download a competition's files to a staging directory, verify them, and move them into `data/`."""

import shutil
from pathlib import Path

from kaggle_digits.competition.protocol import Competition
from kaggle_digits.data.io.file_source import ARCHIVE_ERRORS, open_zip
from kaggle_digits.errors import DigitsError
from kaggle_digits.store.workspace import TABLE_STEMS, Workspace
from kaggle_digits.utils import files

LOCK_TIMEOUT_SECONDS = 900


def download_data(workspace: Workspace, competition: Competition, slug: str | None = None) -> None:
    """Add the files that `data/` lacks. An existing file is never replaced.

    Args:
        workspace: The workspace to fill.
        competition: Provides the files.
        slug: If it is given, `workspace` is bound to this competition.

    Raises:
        DigitsError: If the download fails or is corrupt. `data/` is then unchanged.
    """
    timeout_message = "Another kaggle-digits is downloading into this workspace. Try again when it ends."
    with files.acquire_lock(workspace.cache_directory / "download.lock", timeout_message, LOCK_TIMEOUT_SECONDS):
        if slug:
            workspace.check_available_for(slug)
        # data/ may be a link to another file system. Staging inside it makes each move an atomic rename.
        staging_workspace = Workspace(workspace.data_directory / ".download")
        staging_workspace.cache_directory = workspace.cache_directory
        shutil.rmtree(staging_workspace.root, ignore_errors=True)
        try:
            with files.translate_write_errors(workspace.data_directory):
                staged_paths = []
                if workspace.list_missing_tables():
                    _stage_files(staging_workspace, competition)
                    staged_paths = _select_staged_files(staging_workspace, workspace)
                if slug and slug != workspace.competition:
                    workspace.bind_competition(slug)
                for staged_path in staged_paths:
                    destination = workspace.data_directory / staged_path.name
                    if not destination.exists():
                        staged_path.rename(destination)
        finally:
            shutil.rmtree(staging_workspace.root, ignore_errors=True)


def _stage_files(staging_workspace: Workspace, competition: Competition) -> None:
    """Download and extract the files, and verify that each table can be read."""
    directory = staging_workspace.data_directory
    directory.mkdir(parents=True)
    competition.download_files(directory)
    try:
        for archive_path in list(directory.glob("*.zip")):
            _extract_archive(archive_path)
        for sample_path in list(directory.glob("[Ss]ample[Ss]ubmission.csv")):
            sample_path.rename(sample_path.with_name("sample_submission.csv"))
        if missing_tables := staging_workspace.list_missing_tables():
            raise DigitsError(f"it has no {', '.join(missing_tables)}")
        staging_workspace.load_template()
        staging_workspace.load_table("train")
        staging_workspace.load_table("test")
    except (DigitsError, *ARCHIVE_ERRORS) as error:
        reason = str(error).replace(f"{directory}/", "").rstrip(".")
        raise DigitsError(
            f"The downloaded archive is corrupt or holds other data ({reason}). Nothing was changed. Try again."
        ) from None


def _select_staged_files(staging_workspace: Workspace, workspace: Workspace) -> list[Path]:
    """Return the files to move, in order. train.csv is last, so that it is never present without test.csv."""
    stems_by_path = {}
    for stem in reversed(TABLE_STEMS):
        if table := staging_workspace.find_table(stem):
            stems_by_path[table.path] = stem
    staged_paths = staging_workspace.data_directory.glob("[!.]*")
    other_paths = [path for path in staged_paths if path.is_file() and path not in stems_by_path]
    missing_table_paths = [path for path, stem in stems_by_path.items() if not workspace.find_table(stem)]
    return other_paths + missing_table_paths


def _extract_archive(path: Path) -> None:
    """Replace an archive with its files. Extracting them checks their CRCs."""
    with open_zip(path) as archive:
        archive.extractall(path.parent)
    path.unlink()
