"""The temporary directory into which a pull downloads and extracts a kernel's results."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path

from kaggle_digits.errors import DigitsError
from kaggle_digits.store.run_store import PARTIAL_DIRECTORY
from kaggle_digits.utils import files

STAGING_PREFIX = ".pull-"


@contextmanager
def create_staging_directory(runs_directory: Path) -> Iterator[Path]:
    """Yield a temporary directory, and first delete those of killed pulls. A running pull holds its directory's lock.

    Args:
        runs_directory: The workspace's `runs/`. The directory is inside it, so that a run moves there atomically.
    """
    partial_root = runs_directory / PARTIAL_DIRECTORY
    with ExitStack() as cleanup:
        # This lock keeps another pull from deleting the new directory before that has its own lock.
        with files.acquire_lock(partial_root / ".pull.lock", "Another kaggle-digits is starting a pull. Try again."):
            for existing_directory in partial_root.glob(f"{STAGING_PREFIX}*"):
                if not _is_in_use(existing_directory):
                    shutil.rmtree(existing_directory, ignore_errors=True)
            with files.translate_write_errors(partial_root):
                directory = Path(tempfile.mkdtemp(prefix=STAGING_PREFIX, dir=partial_root))
            cleanup.callback(shutil.rmtree, directory, ignore_errors=True)
            cleanup.enter_context(_lock_directory(directory))
        yield directory


def _lock_directory(directory: Path) -> AbstractContextManager[None]:
    return files.acquire_lock(directory / ".lock", f"Another pull is using {directory}.", timeout_seconds=0)


def _is_in_use(directory: Path) -> bool:
    try:
        with _lock_directory(directory):
            return False
    except DigitsError:
        return True
