"""What the benchmarks measure with: a temporary workspace, timed processes, and accuracy."""

import csv
import json
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kaggle_digits.data.io.tables import find_table
from kaggle_digits.store.workspace import TABLE_STEMS

CPU_INFO_PATH = Path("/proc/cpuinfo")
VECTOR_EXTENSIONS = {"avx512_bf16": "AVX-512 BF16", "avx512f": "AVX-512", "avx2": "AVX2"}
MAX_RSS_UNITS_PER_MEGABYTE = 2**20 if sys.platform == "darwin" else 2**10


@dataclass(frozen=True)
class ProcessMeasurement:
    stdout: bytes
    seconds: float
    peak_megabytes: float  # At least the parent's own peak, so a parent leaves large inputs to other processes.

    def parse_json(self) -> Any:
        """Return the JSON value on the last line of `stdout`."""
        return json.loads(self.stdout.splitlines()[-1])


@contextmanager
def create_temporary_workspace(data_path: Path) -> Iterator[Path]:
    """Yield the directory of a workspace with the competition's CSV files.

    Args:
        data_path: The directory or zip that has the files.
    """
    with tempfile.TemporaryDirectory() as directory:
        data_directory = Path(directory, "data")
        data_directory.mkdir()
        for stem in TABLE_STEMS:
            table = find_table(data_path, stem)
            with table.open_text() as source, (data_directory / f"{stem}.csv").open("w") as target:
                shutil.copyfileobj(source, target)
        yield Path(directory)


def measure_seconds(function: Callable[[], object]) -> float:
    start_time = time.perf_counter()
    function()
    return time.perf_counter() - start_time


def measure_python(*arguments: object, source_directory: Path | None = None) -> ProcessMeasurement:
    """Run Python with `arguments` in a new process. If that fails, exit with its error output.

    Args:
        arguments: The interpreter's arguments.
        source_directory: The working directory, in which `-m` looks first for a module.
    """
    command = [sys.executable, *map(str, arguments)]
    start_time = time.perf_counter()
    with (
        tempfile.TemporaryFile("w+") as stderr_file,
        subprocess.Popen(command, cwd=source_directory, stdout=subprocess.PIPE, stderr=stderr_file) as process,
    ):
        assert process.stdout is not None
        stdout = process.stdout.read()
        _, wait_status, usage = os.wait4(process.pid, 0)
        if wait_status != 0:
            stderr_file.seek(0)
            sys.exit(f"{command} failed:\n{stderr_file.read()}")
    return ProcessMeasurement(stdout, time.perf_counter() - start_time, usage.ru_maxrss / MAX_RSS_UNITS_PER_MEGABYTE)


def measure_command(
    workspace_directory: Path, *arguments: object, source_directory: Path | None = None
) -> ProcessMeasurement:
    """Run a `kaggle-digits` command with `--json` in a workspace."""
    return measure_python(
        "-m",
        "kaggle_digits",
        *arguments,
        "--workspace",
        workspace_directory,
        "--json",
        source_directory=source_directory,
    )


def read_labels(path: Path) -> dict[str, str]:
    """Return the labels of a CSV file with a header and two columns, by id."""
    with path.open(newline="") as file:
        _header, *rows = csv.reader(file)
    return dict(rows)


def compute_accuracy(submission_path: Path, true_labels: Mapping[str, str]) -> float:
    """Return the fraction of `true_labels`, which maps ids to labels, that a submission file agrees with."""
    predicted_labels = read_labels(submission_path)
    correct_count = sum(predicted_labels[image_id] == label for image_id, label in true_labels.items())
    return correct_count / len(true_labels)


def describe_processor() -> str:
    """Return the core count, model name and best vector extension of the CPU."""
    model_name = platform.processor()
    cpu_info = CPU_INFO_PATH.read_text() if CPU_INFO_PATH.exists() else ""
    if match := re.search(r"model name\s*: (.*)", cpu_info):
        model_name = match[1]
    for flag, extension_name in VECTOR_EXTENSIONS.items():
        if flag in cpu_info.split():
            return f"{os.cpu_count()} cores of {model_name} with {extension_name}"
    return f"{os.cpu_count()} cores of {model_name}"
