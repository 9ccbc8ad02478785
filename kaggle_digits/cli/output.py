"""Tables, fields and other parts of the commands' text output."""

import os
import re
import shlex
import shutil
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

if TYPE_CHECKING:
    from kaggle_digits.store.run import RunSummary

MAX_RICH_TABLE_ROWS = 100  # Rich takes 0.2 ms for each cell, so longer tables are printed without it.
MAX_COLUMN_PADDING = 40
REDIRECTED_OUTPUT_WIDTH = 160
CONTROL_CHARACTER_PATTERN = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def to_plain_text(value: object) -> str:
    """Return `value` as text, without the control characters that other people's messages may hold."""
    if value is None:
        return "-"
    if isinstance(value, float):
        return f"{value:.5f}"
    text = str(value)
    return text if text.isprintable() else CONTROL_CHARACTER_PATTERN.sub(" ", text)


def to_rich_text(value: object) -> Text:
    """Return `value` as text in which Rich interprets no markup."""
    return Text(to_plain_text(value))


def build_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for title in header:
        table.add_column(to_rich_text(title), overflow="fold")
    for row in rows:
        table.add_row(*map(to_rich_text, row))
    return table


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    titles, *text_rows = [[to_plain_text(value) for value in row] for row in (header, *rows)]
    if len(text_rows) <= MAX_RICH_TABLE_ROWS:
        Console(width=None if sys.stdout.isatty() else REDIRECTED_OUTPUT_WIDTH).print(build_table(titles, text_rows))
        return
    widths = [min(MAX_COLUMN_PADDING, max(map(len, column))) for column in zip(titles, *text_rows, strict=True)]
    title_line, *lines = ["   ".join(map(str.ljust, row, widths)).rstrip() for row in (titles, *text_rows)]
    print(title_line, "\u2500" * len(title_line), *lines, sep="\n")


def print_fields(fields: Mapping[str, object]) -> None:
    """Print a line for each field whose value is not None."""
    for name, value in fields.items():
        if value is not None:
            print(f"  {name:<21}{to_plain_text(value)}")


def shorten_path(path: str | None) -> str | None:
    """Return `path` relative to the current directory if it is inside it."""
    if path and Path(path).is_relative_to(Path.cwd()):
        return str(Path(path).relative_to(Path.cwd()))
    return path


def print_next_steps(workspace: Path, *commands: str) -> None:
    """Print `commands` so that they work when pasted, also where the virtual environment is not active."""
    program = _get_program_command()
    workspace_option = "" if os.path.samefile(workspace, ".") else f" --workspace {shlex.quote(str(workspace))}"
    print("\nNext:", *(f"  {program} {command}{workspace_option}" for command in commands), sep="\n")


def _get_program_command() -> str:
    if shutil.which("kaggle-digits"):
        return "kaggle-digits"
    script = Path(sys.executable).with_name("kaggle-digits")
    if script.exists():
        return shlex.quote(shorten_path(str(script)) or "")
    return f"{sys.executable} -m kaggle_digits"


def print_run_summary(run: "RunSummary") -> None:
    accuracy = run["validation_accuracy"]
    if accuracy is None:
        validation = "none, since the run has no validation set"
    else:
        error_count = round((1 - accuracy) * run["validation_count"])
        validation = f"{accuracy:.5f} ({error_count} wrong of {run['validation_count']:,} validation images)"
    print(f"\nRun {run['run']}")
    print_fields(
        {
            "Validation accuracy": validation,
            "Training time": None if run["train_seconds"] is None else f"{run['train_seconds']:.1f} s",
            "Test images dropped": run["dropped_test_images"] or None,
            "Model": shorten_path(run["model"]),
            "Submission": shorten_path(run["submission"]) or "none, since there were no test images",
        }
    )
