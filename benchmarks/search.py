"""Measure studies: trials per hour beside a plain Keras study, memory over 100 trials, and the gain on Keras's example.

python -m benchmarks.search --data digit-recognizer.zip [--only throughput memory keras]
"""

import argparse
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from statistics import fmean

import optuna
import psutil

from benchmarks.markdown import format_table
from benchmarks.measure import create_temporary_workspace, measure_command, measure_python
from kaggle_digits.store.run import Run
from kaggle_digits.tuning.study_config import BUILT_IN_STUDY_PATH

STUDY_DIRECTORY = Path(__file__).parent / "studies"
PHASES = ("compile", "train", "validate")
THROUGHPUT_TRIAL_COUNT = 30
MEMORY_TRIAL_COUNTS = (10, 50, 100)
KERAS_STUDY_MINUTES = 15
PROMOTED_TRIAL_COUNT = 3


def format_throughput_row(
    title: str, total_seconds: float, trial_phase_seconds: Sequence[Mapping[str, float]], best_loss: float
) -> list[str]:
    """Return the table row of one study.

    Args:
        title: The text of the first cell.
        total_seconds: The duration of the whole command.
        trial_phase_seconds: For each trial, the seconds of each of `PHASES` that it reached.
        best_loss: The lowest log-loss of any trial.
    """
    seconds_per_trial = total_seconds / THROUGHPUT_TRIAL_COUNT
    phase_means = [fmean(seconds.get(phase, 0) for seconds in trial_phase_seconds) for phase in PHASES]
    overhead_seconds = seconds_per_trial - sum(phase_means)
    time_cells = [f"{seconds:.2f}" for seconds in [*phase_means, overhead_seconds]]
    return [title, f"{3600 / seconds_per_trial:,.0f}", *time_cells, f"{best_loss:.4f}"]


def measure_throughput(workspace_directory: Path) -> str:
    """Search the same space with plain Keras and with `search`."""
    process = measure_python("-m", "benchmarks.usual_search", workspace_directory, THROUGHPUT_TRIAL_COUNT)
    result = process.parse_json()
    baseline_row = format_throughput_row("Baseline", process.seconds, result["seconds"], result["best"])

    study_path = STUDY_DIRECTORY / "throughput.toml"
    process = measure_command(workspace_directory, "search", study_path, "--trials", THROUGHPUT_TRIAL_COUNT)
    result = process.parse_json()
    study = optuna.load_study(study_name="throughput", storage=f"sqlite:///{workspace_directory}/studies/throughput.db")
    pruned_count = sum(trial["state"] == "PRUNED" for trial in result["trials"])
    trial_phase_seconds = [trial.user_attrs["seconds"] for trial in study.trials]
    search_row = format_throughput_row(
        f"`search` ({pruned_count} pruned)", process.seconds, trial_phase_seconds, result["best"]["value"]
    )
    header = ["Study", "Trials per hour", "Compilation, s", "Training, s", "Scoring, s", "Overhead, s", "Best log-loss"]
    return format_table(header, [baseline_row, search_row])


def measure_resident_megabytes(process_id: int) -> int:
    """Return the resident memory of a process and its children."""
    parent = psutil.Process(process_id)
    return int(sum(process.memory_info().rss for process in [parent, *parent.children()])) // 2**20


def measure_memory(workspace_directory: Path) -> str:
    """Sample the memory of the command and its worker after each trial of the built-in study, with short trials."""
    study_path = workspace_directory / "memory.toml"
    study_path.write_text(BUILT_IN_STUDY_PATH.read_text().replace("cost.steps = 400", "cost.steps = 40"))
    options = [f"--trials={max(MEMORY_TRIAL_COUNTS)}", f"--workspace={workspace_directory}"]
    command = [sys.executable, "-m", "kaggle_digits", "search", str(study_path), *options]
    megabytes_by_trial_count = {}
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        assert process.stderr is not None
        trial_lines = (line for line in process.stderr if line.startswith("Trial "))
        for trial_count, _ in enumerate(trial_lines, 1):
            with suppress(psutil.NoSuchProcess):
                megabytes_by_trial_count[trial_count] = measure_resident_megabytes(process.pid)

    row = ["Peak memory so far, MB"]
    for max_count in MEMORY_TRIAL_COUNTS:
        peak_megabytes = max(megabytes for count, megabytes in megabytes_by_trial_count.items() if count <= max_count)
        row.append(f"{peak_megabytes:,}")
    return format_table(["Trials", *map(str, MEMORY_TRIAL_COUNTS)], [row])


def measure_gain_on_keras_example(workspace_directory: Path) -> str:
    """Search from Keras's MNIST example, and compare the promoted trials with it."""
    study_path = STUDY_DIRECTORY / "from-keras.toml"
    search_process = measure_command(workspace_directory, "search", study_path, "--minutes", KERAS_STUDY_MINUTES)
    promotion_options = ("--trials", 0, "--promote", PROMOTED_TRIAL_COUNT)
    promotion = measure_command(workspace_directory, "search", study_path, *promotion_options).parse_json()
    base_run = measure_command(workspace_directory, "train", "--recipe", STUDY_DIRECTORY / "keras-recipe.toml")
    run_names = [base_run.parse_json()["run"], *promotion["promoted"]]

    rows = []
    for rescored, run_name in zip(promotion["rescored"], run_names, strict=True):
        record = Run(workspace_directory / "runs" / run_name).record
        assert record.validation_accuracy is not None
        error_count = round((1 - record.validation_accuracy) * record.validation_count)
        rows.append(
            [
                "Keras's example" if rescored["trial"] is None else f"Trial {rescored['trial']}",
                f"{rescored['errors']} of {rescored['count']:,}",
                f"{rescored['train_seconds']:.1f}",
                f"{error_count} of {record.validation_count:,}",
                f"{record.train_seconds:.1f}",
            ]
        )
    header = ["Recipe", "Errors, re-scored", "Training, s", "Errors at full length", "Training, s"]
    summary = f"{len(search_process.parse_json()['trials'])} trials in {search_process.seconds / 60:.1f} minutes."
    return f"{summary}\n\n{format_table(header, rows)}\n\n{Path(promotion['recipe']).read_text()}"


BENCHMARKS = {"throughput": measure_throughput, "memory": measure_memory, "keras": measure_gain_on_keras_example}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("data"), help="the competition's files: a directory or a zip")
    parser.add_argument("--only", nargs="+", choices=BENCHMARKS, default=list(BENCHMARKS))
    options = parser.parse_args()
    with create_temporary_workspace(options.data) as workspace_directory:
        for name in options.only:
            print(BENCHMARKS[name](workspace_directory), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
