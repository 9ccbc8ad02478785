"""The rule for output paths: an output replaces only a file of its own kind, and never an input or a stored file."""

import csv
import io
from collections.abc import Iterable
from pathlib import Path

from kaggle_digits.api.arguments import StrPath, to_optional_path
from kaggle_digits.api.output_kinds import OutputKind
from kaggle_digits.errors import DigitsError
from kaggle_digits.store.run import ARRAYS_FILE, RECORD_FILE
from kaggle_digits.store.run_store import find_runs_by_output
from kaggle_digits.store.workspace import Workspace

LEDGER_PATH = "submissions/ledger.jsonl"
SETTINGS_PATH = "workspace.json"
# Relative to a workspace's root.
STORED_PATHS = (
    "data",
    "runs",
    "studies",
    "practice",
    ".cache",
    "submissions/files",
    "kernel.json",
    LEDGER_PATH,
    SETTINGS_PATH,
)
TEMPLATE_FILE = "sample_submission.csv"


def check_output_path(
    output: StrPath | None, kind: OutputKind, workspace: Workspace, inputs: Iterable[Path] = ()
) -> Path | None:
    """Return `output` as a path that may be written, or None if it is None.

    Args:
        output: The path that the user gave.
        kind: What the command writes there.
        workspace: The command's workspace.
        inputs: The files that the command reads, and the directories that it reads as a whole.

    Raises:
        DigitsError: If the path is an input or is stored, has the wrong suffix, or holds a file of another kind.
    """
    path = to_optional_path(output)
    if path is None:
        return None
    for input_path in inputs:
        if _is_inside(path, input_path):
            relation = f"inside {input_path}, which is" if input_path.is_dir() else "a file that is"
            raise DigitsError(f"{path} is {relation} being read. Write to another name.")
    check_not_stored(path, workspace)
    if kind.suffixes and path.suffix.lower() not in kind.suffixes:
        raise DigitsError(
            f"The file name of {kind.description} ends in {' or '.join(kind.suffixes)}, but got {path.name!r}."
        )
    check_replaceable(path, kind, workspace)
    return path


def check_not_stored(path: Path, workspace: Workspace) -> None:
    """Raise if `path`, which need not exist, belongs to a run or to the stored files of any workspace."""
    stored_paths = [workspace.root / name for name in STORED_PATHS]
    for directory in (path.resolve(), *path.resolve().parents):
        if (directory / RECORD_FILE).is_file() and (directory / ARRAYS_FILE).is_file():
            stored_paths.append(directory)
        is_workspace = (directory / SETTINGS_PATH).is_file() or (directory / LEDGER_PATH).is_file()
        if is_workspace and directory != workspace.root.resolve():
            stored_paths += [directory / name for name in STORED_PATHS]
    for stored_path in stored_paths:
        if _is_inside(path, stored_path):
            raise DigitsError(f"{path} belongs to the stored files at {stored_path}. Write to another name.")


def check_replaceable(path: Path, kind: OutputKind, workspace: Workspace) -> None:
    """Raise if `path` exists, unless it is an empty file or a file of this `kind`."""
    if not path.exists():
        return
    if not path.is_file():
        raise DigitsError(f"{path} is not a regular file. Write to another name.")
    is_template = path.name.lower() == TEMPLATE_FILE  # It has the content of a submission, but is an input.
    if is_template or (path.stat().st_size and not kind.matches_file(path, workspace)):
        raise DigitsError(
            f"{path} exists, and is not {kind.description} that this command could have written. "
            "Move it away, or write to another name."
        )


def check_submission_ids(path: Path, text: str, workspace: Workspace) -> None:
    """Raise if `path` has other ids than the submission `text`, unless a run of `workspace` wrote it.

    A table of true labels can have the header of a submission, so `check_output_path` cannot tell them apart.
    """
    existing_text = path.read_text(encoding="utf-8", errors="replace") if path.exists() else ""
    if not existing_text or find_runs_by_output(workspace.runs_directory, existing_text):
        return
    if _read_ids(existing_text) != _read_ids(text):
        raise DigitsError(
            f"{path} exists, and is not a submission for the same ids, so it may contain true labels. "
            "Move it away, or write to another name."
        )


def _read_ids(text: str) -> set[str]:
    _, *rows = csv.reader(io.StringIO(text))
    return {row[0] for row in rows if row}


def _is_inside(path: Path, root: Path) -> bool:
    """Return whether `path` is `root` or is below it, also through a symbolic link on either side.

    A hard link below `root` needs no check: outputs are renamed into place, so the file's other names keep its content.
    """
    if root.is_file():
        return path.exists() and path.samefile(root)
    resolved_path = path.resolve()
    if resolved_path.is_relative_to(root.resolve()) or path.parent.resolve().is_relative_to(root.resolve()):
        return True
    if not path.exists():
        return False
    return any(resolved_path.is_relative_to(link.resolve()) for link in root.rglob("*") if link.is_symlink())
