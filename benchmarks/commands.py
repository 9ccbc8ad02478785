"""Time every command through the command line, Python and a kernel, on small inputs and on very large ones.

    python -m benchmarks.commands DATA [--only runs scores]

DATA has digit-recognizer.zip and food-photos.zip.
"""

import argparse
import json
import os
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import chdir
from pathlib import Path

import kaggle_digits as kd
from benchmarks.markdown import format_table
from benchmarks.measure import measure_python, measure_seconds

SMALL_WORKSPACE_NAME = "small"
LARGE_WORKSPACE_NAME = "ten-times"
MAX_SECONDS_TO_REPEAT = 3  # A faster command runs several times, and its median counts.
REPEAT_COUNT = 3
# The equivalent API call of each command line. `files` and `photos` are directories in the workspace.
API_CALLS: dict[str, Callable[[], object]] = {
    "runs": lambda: kd.runs(),
    "scores --offline": lambda: kd.scores(offline=True),
    "leaderboard": lambda: kd.leaderboard(),
    "validate runs/one/submission.csv": lambda: kd.validate("runs/one/submission.csv"),
    "submit two --dry-run": lambda: kd.submit("two", dry_run=True),
    "evaluate one": lambda: kd.evaluate("one"),
    "compare one two": lambda: kd.compare(["one", "two"]),
    "ensemble one two": lambda: kd.ensemble(["one", "two"]),
    "inspect data/train.csv": lambda: kd.inspect("data/train.csv"),
    "inspect files": lambda: kd.inspect("files"),
    "predict one files": lambda: kd.predict("one", "files"),
    "predict one photos": lambda: kd.predict("one", "photos"),
    "report one": lambda: kd.report("one"),
    "search --trials 3 --name cli": lambda: kd.search(trials=3, name="api"),
    "train --preset fast": lambda: kd.train("fast"),
    "kernel build --preset fast --out kernel": lambda: kd.kernel_build("kernel", "fast"),
}
COMMAND_LINES = ["--help", *API_CALLS]


def time_api_call(command_line: str) -> float:
    """Return the seconds of the API call for `command_line` after a warm-up call, as in a notebook."""
    call = API_CALLS[command_line]
    if not command_line.startswith("search"):  # A second call would find the study's trials finished.
        call()
    return measure_seconds(call)


def measure_command_line(command_line: str) -> list[str]:
    """Return the command's seconds, its API call's seconds and its peak memory in the current directory, as cells."""
    has_api_call = command_line in API_CALLS
    arguments = ["-m", "kaggle_digits", *command_line.split()]
    if has_api_call:
        arguments.append("--json")
    processes = [measure_python(*arguments)]
    if processes[0].seconds < MAX_SECONDS_TO_REPEAT:
        processes += [measure_python(*arguments) for _ in range(REPEAT_COUNT - 1)]
    median_process = sorted(processes, key=lambda process: process.seconds)[len(processes) // 2]

    api_cell = ""
    if has_api_call:
        api_seconds = measure_python("-m", "benchmarks.commands", ".", "--call", command_line).parse_json()
        api_cell = f"{api_seconds:.2f}"
    return [f"{median_process.seconds:.2f}", api_cell, f"{median_process.peak_megabytes:,.0f}"]


def measure_built_kernel() -> list[str]:
    """Return the same cells for the kernel that was built in the current directory."""
    os.environ["KAGGLE_DIGITS_INPUT"] = "data"
    process = measure_python("kernel/kernel.py")
    return [f"{process.seconds:.2f}", "", f"{process.peak_megabytes:,.0f}"]


def measure_in_both_workspaces(command_lines: Sequence[str], parent_directory: Path) -> str:
    """Return the table of `command_lines` in the workspaces under `parent_directory`."""
    cells_by_title: dict[str, list[str]] = defaultdict(list)
    for command_line in command_lines:
        title = f"`{command_line}`"
        for workspace_name in (SMALL_WORKSPACE_NAME, LARGE_WORKSPACE_NAME):
            with chdir(parent_directory / workspace_name):
                cells_by_title[title] += measure_command_line(command_line)
                if command_line.startswith("kernel"):
                    cells_by_title["That kernel, run locally"] += measure_built_kernel()
        print(command_line, *cells_by_title[title], file=sys.stderr)
    header = ["Command", "Small: s", "Python, s", "MB", "Large: s", "Python, s", "MB"]
    return format_table(header, [[title, *cells] for title, cells in cells_by_title.items()])


def print_benchmark(options: argparse.Namespace) -> None:
    os.environ["PYTHONPATH"] = str(Path(__file__).parent.parent)  # Subprocesses import `benchmarks` in a workspace.
    command_lines = [line for line in COMMAND_LINES if not options.only or line.split()[0] in options.only]
    with tempfile.TemporaryDirectory() as temporary_directory:
        parent_directory = Path(options.keep or temporary_directory).absolute()
        if not (parent_directory / LARGE_WORKSPACE_NAME).exists():
            parent_directory.mkdir(exist_ok=True)
            measure_python("-m", "benchmarks.commands", options.data, "--make", parent_directory)
        print(measure_in_both_workspaces(command_lines, parent_directory))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", metavar="COMMAND")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="create the inputs here, or reuse those that are here")
    parser.add_argument("--make", type=Path, help=argparse.SUPPRESS)  # For the subprocess that creates the inputs.
    parser.add_argument("--call", help=argparse.SUPPRESS)  # For the subprocess that times an API call.
    options = parser.parse_args()
    if options.call:
        print(json.dumps(time_api_call(options.call)))
    elif options.make:
        # Its imports would raise this process's peak memory, which every measured subprocess inherits.
        from benchmarks.command_workspaces import create_workspaces

        create_workspaces(options.data, options.make / SMALL_WORKSPACE_NAME, options.make / LARGE_WORKSPACE_NAME)
    else:
        print_benchmark(options)


if __name__ == "__main__":
    main()
