"""Measure each technique's gain against its cost in seconds, on out-of-fold predictions. No test label is read.

python -m benchmarks.techniques --data digit-recognizer.zip
"""

import argparse
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import kaggle_digits as kd
from benchmarks.markdown import format_table
from benchmarks.measure import create_temporary_workspace, describe_processor
from kaggle_digits.metrics.calibration import apply_temperature, fit_temperature
from kaggle_digits.metrics.classification import compute_log_loss
from kaggle_digits.progress import Silent
from kaggle_digits.store.run import Run

type Settings = Mapping[str, float | str]

FOLD_COUNT = 4
LOG_LOSS_SCALE = 10_000
MIN_EXTRA_TIME_FRACTION = 0.2  # Of the baseline's seconds. A smaller difference may be timing noise.
BASELINE_SETTINGS: Settings = {"epochs": 4, "folds": FOLD_COUNT, "focus": 0.4, "augment.stroke": 0}
SETTINGS_BY_TITLE: dict[str, Settings] = {
    "None": {},
    "Another seed, to show the noise": {"seed": 1},
    "Adam instead of Muon": {"optimizer": "adam"},
    "No affine warp": {"augment.rotation": 0, "augment.shear": 0, "augment.zoom": 0, "augment.shift": 0},
    "No focus on hard images": {"focus": 0},
    "Elastic distortion, 0.5": {"augment.elastic": 0.5},
    "Stroke width, 0.5": {"augment.stroke": 0.5},
    "Erasing, 0.15": {"augment.erase": 0.15},
    "Weight averaging over the last 0.3": {"average": 0.3},
    "Test-time augmentation": {"tta": True},
    "3 snapshots in the same steps": {"snapshots": 3},
    "Twice the epochs": {"epochs": 8},
    "Twice the epochs, with 3 snapshots": {"epochs": 8, "snapshots": 3},
    "2 seeds": {"seeds": 2},
    "Twice the width": {"width": 2},
}


@dataclass(frozen=True)
class TechniqueResult:
    error_count: int
    scaled_log_loss: float
    train_seconds: float  # For one fold.
    predict_seconds: float  # For one fold.

    @property
    def total_seconds(self) -> float:
        return self.train_seconds + self.predict_seconds


def measure_technique(preset: str, settings: Settings, workspace_directory: Path) -> TechniqueResult:
    """Cross-validate `preset` with `settings` on top of the baseline's, and score its calibrated probabilities."""
    all_settings = {**BASELINE_SETTINGS, **settings}
    run_name = kd.train(preset, settings=all_settings, workspace=workspace_directory, progress=Silent())["run"]
    run = Run(workspace_directory / "runs" / run_name)
    probabilities = run.arrays.validation_probabilities
    labels = run.arrays.validation_labels
    calibrated_probabilities = apply_temperature(probabilities, fit_temperature(probabilities, labels))
    assert run.record.train_seconds is not None and run.record.predict_seconds is not None
    return TechniqueResult(
        error_count=int((probabilities.argmax(axis=1) != labels).sum()),
        scaled_log_loss=LOG_LOSS_SCALE * compute_log_loss(calibrated_probabilities, labels),
        train_seconds=run.record.train_seconds / FOLD_COUNT,
        predict_seconds=run.record.predict_seconds / FOLD_COUNT,
    )


def format_row(title: str, result: TechniqueResult, baseline: TechniqueResult) -> list[str]:
    extra_seconds = result.total_seconds - baseline.total_seconds
    gain_cell = ""
    if extra_seconds > MIN_EXTRA_TIME_FRACTION * baseline.total_seconds:
        gain_cell = f"{(baseline.scaled_log_loss - result.scaled_log_loss) / extra_seconds:.1f}"
    return [
        title,
        str(result.error_count),
        f"{result.scaled_log_loss:.0f}",
        f"{result.train_seconds:.1f}",
        f"{result.predict_seconds:.1f}",
        gain_cell,
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("data"))
    parser.add_argument("--preset", default="fast")
    options = parser.parse_args()
    results = {}
    rows = []
    with create_temporary_workspace(options.data) as workspace_directory:
        (workspace_directory / "data/test.csv").unlink()
        for title, settings in SETTINGS_BY_TITLE.items():
            results[title] = measure_technique(options.preset, settings, workspace_directory)
            rows.append(format_row(title, results[title], baseline=results["None"]))
            print(*rows[-1], file=sys.stderr)
    header = ["Change", "Errors", "Log-loss x 10,000", "Training, s", "Prediction, s", "Log-loss saved per extra s"]
    print(f"{describe_processor()}; seconds are for one fold of {FOLD_COUNT}\n\n{format_table(header, rows)}")


if __name__ == "__main__":
    main()
