"""Train each classic preset on its tutorial's kind of data, beside one of the main presets on the same split.

    python -m benchmarks.classics DATA [--only classic-photos]

DATA has digit-recognizer.zip, digit-jpegs.zip, food-photos.zip and mnist-idx/.
"""

import argparse
import json
import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from benchmarks.markdown import format_table
from benchmarks.measure import measure_python
from kaggle_digits.config.loading import load_preset
from kaggle_digits.progress import Silent
from kaggle_digits.store.run import RunSummary
from kaggle_digits.store.workspace import Workspace
from kaggle_digits.training.job import TrainingJob
from kaggle_digits.training.options import TrainingOptions

PHOTO_FOLD_COUNT = 5


@dataclass(frozen=True)
class Case:
    source_name: str
    tutorial_accuracy: str
    main_preset: str


CASES = {
    "classic-folders": Case("digit-jpegs.zip", "0.8167", "default"),
    "classic-folders-tuned": Case("digit-jpegs.zip", "0.8917", "default"),
    "classic-minimal": Case("digit-recognizer.zip", "0.9645", "fast"),
    "classic-batchnorm": Case("mnist-idx", "0.9908", "default"),
    "classic-mlp": Case("digit-recognizer.zip", "0.97", "fast"),
    "classic-cnn": Case("digit-recognizer.zip", "a little more", "fast"),
    "classic-photos": Case("food-photos.zip", "0.910", "photos"),
    "classic-photos-deep": Case("food-photos.zip", "0.903", "photos"),
}


def train_preset(preset: str, source: Path, holdout: float) -> RunSummary:
    """Train with the validation fraction `holdout`. The photos are few, so all of them are cross-validated instead."""
    if "photos" in preset:
        options = TrainingOptions(preset, settings={"folds": PHOTO_FOLD_COUNT}, data=source, split="all")
    else:
        options = TrainingOptions(preset, settings={"holdout": holdout}, data=source)
    with tempfile.TemporaryDirectory() as directory:
        return TrainingJob.from_options(Workspace(directory), options).train_run(None, Silent()).summarize()


@cache
def train_in_subprocess(preset: str, source: Path, holdout: float) -> RunSummary:
    summary: RunSummary = measure_python("-m", "benchmarks.classics", source, "--train", preset, holdout).parse_json()
    return summary


def format_run(summary: RunSummary) -> str:
    return f"{summary['validation_accuracy']:.4f} in {summary['train_seconds']:.0f} s"


def measure_case(classic_preset: str, data_directory: Path) -> list[str]:
    """Return the table row of one of `CASES`."""
    case = CASES[classic_preset]
    source = data_directory / case.source_name
    holdout = load_preset(classic_preset).holdout
    classic_run = train_in_subprocess(classic_preset, source, holdout)
    main_run = train_in_subprocess(case.main_preset, source, holdout)
    return [
        f"`{classic_preset}`",
        f"{classic_run['validation_count']:,}",
        case.tutorial_accuracy,
        format_run(classic_run),
        f"`{case.main_preset}`: {format_run(main_run)}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--train", nargs=2, help=argparse.SUPPRESS)  # For `train_in_subprocess`.
    options = parser.parse_args()
    if options.train:
        preset, holdout = options.train
        print(json.dumps(train_preset(preset, options.data, float(holdout))))
        return
    rows = [measure_case(preset, options.data) for preset in options.only]
    print(format_table(["Preset", "Validation images", "Tutorial's accuracy", "Measured", "For comparison"], rows))


if __name__ == "__main__":
    main()
