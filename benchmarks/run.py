"""Time the presets beside the peers and an earlier release, one new process at a time, and write a table and a figure.

make bench DATA=digit-recognizer.zip LABELS=labels.csv ARGS="--only fast keras-example"
"""

import argparse
import json
import os
import shutil
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from statistics import fmean

from benchmarks.measure import (
    compute_accuracy,
    create_temporary_workspace,
    describe_processor,
    measure_command,
    measure_python,
    read_labels,
)
from benchmarks.peers import PEERS
from benchmarks.report import write_report
from benchmarks.results import RELEASE_SUFFIX, BenchmarkResults, Measurement
from kaggle_digits.store.run import Run

# Peers and presets alternate, so that a drift in the machine's speed affects both alike.
RUN_COUNTS = {"keras-example": 3, "fast": 3, "speedrun": 3, "default": 3, "deotte": 3, "best": 1}
MIN_TIMED_EPOCHS = 2  # The first epoch includes tracing, so it cannot be extrapolated.


@cache
def measure_matmul_gflops(precision: str) -> float:
    return float(measure_python("-m", "benchmarks.matmul", precision).parse_json())


@dataclass(frozen=True)
class Benchmark:
    workspace_directory: Path
    true_labels: Mapping[str, str]  # Empty if there are none.
    release_directory: Path | None  # The source tree of an earlier release.
    deotte_epoch_count: int

    def measure(self, name: str, seed: int) -> Measurement:
        """Train the peer or the preset `name`. With `RELEASE_SUFFIX`, it names the earlier release's preset."""
        if name in PEERS:
            return self._measure_peer(name, seed)
        if name.endswith(RELEASE_SUFFIX):
            return self._measure_preset(name.removesuffix(RELEASE_SUFFIX), seed, self.release_directory)
        return self._measure_preset(name, seed, source_directory=None)

    def _measure_peer(self, name: str, seed: int) -> Measurement:
        """Train a peer, and extrapolate its times to the published number of epochs if it ran fewer."""
        epoch_count = self.deotte_epoch_count if name == "deotte" else PEERS[name].epoch_count
        submission_path = self.workspace_directory / "peer.csv"
        arguments = (name, self.workspace_directory / "data", submission_path, "--epochs", epoch_count, "--seed", seed)
        process = measure_python("-m", "benchmarks.peers", *arguments)
        epoch_seconds = process.parse_json()["epoch_seconds"]
        skipped_epoch_count = PEERS[name].epoch_count - epoch_count
        extrapolated_seconds = skipped_epoch_count * fmean(epoch_seconds[1:])
        return Measurement(
            accuracy=self._score_submission(submission_path) if skipped_epoch_count == 0 else None,
            train_seconds=sum(epoch_seconds) + extrapolated_seconds,
            command_seconds=process.seconds + extrapolated_seconds,
            megabytes=process.peak_megabytes,
            timed_epochs=epoch_count,
        )

    def _measure_preset(self, name: str, seed: int, source_directory: Path | None) -> Measurement:
        """Train a preset with empty caches, since the peers also parse the CSV files and compile each time."""
        shutil.rmtree(self.workspace_directory / ".cache", ignore_errors=True)
        arguments = ("train", "--preset", name, "--seed", seed)
        process = measure_command(self.workspace_directory, *arguments, source_directory=source_directory)
        result = process.parse_json()
        record = Run(self.workspace_directory / "runs" / result["run"]).record
        assert record.train_flop is not None and record.train_seconds is not None and record.device is not None
        return Measurement(
            accuracy=self._score_submission(Path(result["submission"])),
            command_seconds=process.seconds,
            megabytes=process.peak_megabytes,
            gflops=record.train_flop / record.train_seconds / 1e9,
            matmul_gflops=measure_matmul_gflops(record.device.precision),
            train_seconds=record.train_seconds,
            validation_accuracy=record.validation_accuracy,
            device=record.device.model_dump(exclude_unset=True),
            versions=record.versions,
        )

    def _score_submission(self, path: Path) -> float | None:
        return compute_accuracy(path, self.true_labels) if self.true_labels else None


def parse_run_count(text: str) -> tuple[str, int]:
    """Parse NAME or NAME=COUNT."""
    name, _, count = text.partition("=")
    recipe_name = name.removesuffix(RELEASE_SUFFIX)
    if recipe_name not in RUN_COUNTS:
        raise argparse.ArgumentTypeError(f"must be one of {', '.join(RUN_COUNTS)}, but got {name!r}")
    return name, int(count) if count else RUN_COUNTS[recipe_name]


def list_default_run_counts(has_release: bool) -> list[tuple[str, int]]:
    run_counts = []
    for name, count in RUN_COUNTS.items():
        if name == "deotte" and find_spec("tensorflow") is None:
            print("Leaving out the Deotte network, whose ImageDataGenerator needs TensorFlow.", file=sys.stderr)
            continue
        run_counts.append((name, count))
        if has_release and name not in PEERS:
            run_counts.append((name + RELEASE_SUFFIX, count))
    return run_counts


def parse_arguments() -> argparse.Namespace:
    full_epoch_count = PEERS["deotte"].epoch_count
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("data"), help="the competition's files: a directory or a zip")
    parser.add_argument("--labels", type=Path, help="true labels of test images, as ImageId,Label")
    parser.add_argument("--release", type=Path, metavar="DIR", help="the source tree of an earlier release")
    parser.add_argument(
        "--only",
        nargs="+",
        type=parse_run_count,
        metavar="NAME[=RUNS]",
        help=f"any of {', '.join(RUN_COUNTS)}, and of the release's presets, such as fast{RELEASE_SUFFIX}",
    )
    parser.add_argument(
        "--deotte-epochs",
        type=int,
        choices=range(MIN_TIMED_EPOCHS, full_epoch_count + 1),
        default=MIN_TIMED_EPOCHS,
        metavar="N",
        help=f"how many of the {full_epoch_count} epochs to run",
    )
    parser.add_argument("--out", type=Path, default=Path("build/benchmarks"))
    options = parser.parse_args()
    options.only = options.only or list_default_run_counts(has_release=options.release is not None)
    has_release_source = options.release is not None and (options.release / "kaggle_digits").is_dir()
    if any(name.endswith(RELEASE_SUFFIX) for name, _ in options.only) and not has_release_source:
        parser.error(f"--release must name a directory that contains kaggle_digits/, but got {options.release}")
    return options


def main() -> None:
    options = parse_arguments()
    options.out.mkdir(parents=True, exist_ok=True)
    true_labels = read_labels(options.labels) if options.labels else {}
    results = BenchmarkResults(processor=describe_processor(), labels=len(true_labels), runs={})
    with create_temporary_workspace(options.data) as workspace_directory:
        os.environ["XDG_CACHE_HOME"] = str(workspace_directory / ".cache")  # Holds the compiled programs.
        benchmark = Benchmark(workspace_directory, true_labels, options.release, options.deotte_epochs)
        for name, run_count in options.only:
            for seed in range(run_count):
                measurement = benchmark.measure(name, seed)
                message = f"{name}, seed {seed}: {measurement['train_seconds']:.1f} s, {measurement['accuracy']}"
                print(message, file=sys.stderr)
                results["runs"].setdefault(name, []).append(measurement)
                (options.out / "results.json").write_text(json.dumps(results, indent=1) + "\n")
    print(write_report(results, options.out))


if __name__ == "__main__":
    main()
