"""Time the readers beside pandas and Keras.

    python -m benchmarks.readers DATA [--runs N]

DATA has digit-recognizer.zip and food-photos.zip. Each timing is made in a new process, and excludes its imports.
"""

import argparse
import json
import statistics
import tempfile
from pathlib import Path

from benchmarks.markdown import format_table
from benchmarks.measure import describe_processor, measure_python, measure_seconds
from benchmarks.reader_inputs import create_reader_inputs
from kaggle_digits.store.workspace import Workspace

INPUT_TITLES = {
    "train.csv": "42,000 rows",
    "long.csv": "420,000 rows",
    "digits": "50,000 JPEGs of 28x28",
    "food": "300 photos, to 128x128",
    "large": "20 photos of 12 megapixels, to 128x128",
}
IMAGE_SIZES = {"digits": 28, "food": 128, "large": 128}


def time_our_reader(path: Path) -> list[float]:
    """Return the seconds of a first read of `path`, and of a second one that finds it in the cache."""
    with tempfile.TemporaryDirectory() as workspace_directory:

        def read_dataset() -> None:
            loader = Workspace(workspace_directory).loader
            source = loader.discover_source(path, "train")
            loader.load_dataset(source, loader.choose_preprocessor(source, "auto", IMAGE_SIZES.get(path.name, 0)))

        return [measure_seconds(read_dataset), measure_seconds(read_dataset)]


def time_peer_reader(path: Path) -> list[float]:
    """Return the seconds of one read of `path`: by pandas if it is a table, and otherwise by Keras."""
    if path.name not in IMAGE_SIZES:
        from pandas import read_csv

        return [measure_seconds(lambda: read_csv(path))]

    from keras.utils import image_dataset_from_directory

    def read_images() -> None:
        size = IMAGE_SIZES[path.name]
        color_mode = "grayscale" if path.name == "digits" else "rgb"
        list(image_dataset_from_directory(path, color_mode=color_mode, image_size=(size, size), shuffle=False))

    return [measure_seconds(read_images)]


READER_TIMERS = {"ours": time_our_reader, "peer": time_peer_reader}


def compare_readers(path: Path, run_count: int) -> list[str]:
    """Return each reader's median seconds and peak memory over `run_count` processes, as table cells."""
    cells = []
    for reader in READER_TIMERS:
        processes = [measure_python("-m", "benchmarks.readers", path, "--step", reader) for _ in range(run_count)]
        for seconds_of_each_run in zip(*(process.parse_json() for process in processes), strict=True):
            cells.append(f"{statistics.median(seconds_of_each_run):.2f} s")
        cells.append(f"{max(process.peak_megabytes for process in processes):,.0f} MB")
    return cells


def print_comparison(data_directory: Path, run_count: int) -> None:
    with tempfile.TemporaryDirectory() as input_directory:
        measure_python("-m", "benchmarks.readers", data_directory, "--step", input_directory)
        rows = [
            [title, *compare_readers(Path(input_directory, name), run_count)] for name, title in INPUT_TITLES.items()
        ]
    print(format_table(["Input", "Uncached", "Cached", "Peak memory", "Baseline", "Baseline's peak memory"], rows))
    print(f"\nMedians of {run_count} runs on {describe_processor()}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--step", help=argparse.SUPPRESS)  # For subprocesses: a reader, or the inputs' directory.
    options = parser.parse_args()
    if options.step in READER_TIMERS:
        print(json.dumps(READER_TIMERS[options.step](options.data)))
    elif options.step:
        create_reader_inputs(options.data, Path(options.step))
    else:
        print_comparison(options.data, options.runs)


if __name__ == "__main__":
    main()
