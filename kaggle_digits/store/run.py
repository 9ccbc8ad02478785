"""A run: the directory that a training or an ensemble leaves. Reading one needs no Keras."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypedDict

from kaggle_digits.config.recipe import Recipe, validate_config
from kaggle_digits.data.dataset import ImageDataset
from kaggle_digits.store.schemas.run import RunArrays, RunRecord
from kaggle_digits.submission.template import hash_text, read_labels
from kaggle_digits.utils import files

RECORD_FILE = "run.json"
ARRAYS_FILE = "arrays.npz"
SUBMISSION_FILE = "submission.csv"
MODEL_FILE = "model.keras"
RECIPE_FILE = "recipe.json"
OUTPUT_DIRECTORY = "outputs"


class RunSummary(TypedDict):
    """The keys that commands return for a run."""

    run: str
    preset: str | None
    validation_accuracy: float | None
    train_seconds: float | None
    parameters: int | None
    xla: bool | None
    dropped_test_images: int
    validation_count: int
    submission: str | None
    model: str | None


def get_test_labels(arrays: RunArrays, classes: Sequence[str]) -> list[str]:
    """Return the most probable of `classes` for each test image. The list is empty if there are none."""
    if arrays.test_probabilities is None:
        return []
    return [classes[index] for index in arrays.test_probabilities.argmax(axis=1).tolist()]


def hash_test_inputs(test_dataset: ImageDataset) -> str:
    """Return a hash of the images and the ids of `test_dataset`. Its `digest` omits the ids."""
    return hash_text(json.dumps([test_dataset.digest, test_dataset.ids.tolist()]))


@dataclass(frozen=True)
class Run:
    directory: Path

    @cached_property
    def name(self) -> str:
        return self.directory.resolve().name

    @cached_property
    def record(self) -> RunRecord:
        return RunRecord.read(self.directory / RECORD_FILE)

    @cached_property
    def arrays(self) -> RunArrays:
        return RunArrays.read(self.directory / ARRAYS_FILE, has_test_set=self.record.test is not None)

    @cached_property
    def stored_recipe(self) -> dict[str, Any] | None:
        """The values in `recipe.json`, which may have keys of a later release. None for an ensemble."""
        path = self.directory / RECIPE_FILE
        return files.read_json(path) if path.exists() else None

    @cached_property
    def recipe(self) -> Recipe | None:
        """The recipe that ran, with defaults for the keys that an older release lacked. None for an ensemble."""
        if self.stored_recipe is None:
            return None
        return validate_config(Recipe, self.stored_recipe, str(self.directory / RECIPE_FILE))

    @cached_property
    def parts(self) -> list["Run"]:
        """An ensemble's copies of the runs that it uses, in the order of `record.parts`."""
        return [Run(self.directory / part.folder) for part in self.record.parts]

    @cached_property
    def test_labels(self) -> list[str]:
        """The predicted class name of each test image."""
        return get_test_labels(self.arrays, self.record.classes)

    @property
    def submission_path(self) -> Path | None:
        path = self.directory / SUBMISSION_FILE
        return path if path.exists() else None

    def read_submission(self) -> str | None:
        return self.submission_path.read_text(encoding="utf-8", errors="replace") if self.submission_path else None

    def read_submitted_labels(self) -> list[str]:
        return read_labels(self.read_submission() or "")

    def record_output(self, text: str, test_dataset: ImageDataset | None = None) -> None:
        """Store the hash of a prediction file that this run made, so that the file can be traced to it.

        Args:
            text: The file's content.
            test_dataset: The workspace's test set, if the file was made from it after the training.
        """
        inputs_hash = hash_test_inputs(test_dataset) if test_dataset else ""
        files.write_text(self.directory / OUTPUT_DIRECTORY / hash_text(text), inputs_hash)

    def read_output_inputs(self, text: str) -> str:
        """Return the `hash_test_inputs` that was recorded for the file with this `text`, or an empty string."""
        path = self.directory / OUTPUT_DIRECTORY / hash_text(text)
        return path.read_text(encoding="utf-8", errors="replace") if path.exists() else ""

    def list_output_hashes(self) -> list[str]:
        """Return the hashes of the prediction files that this run made."""
        return [path.name for path in self.directory.glob(f"{OUTPUT_DIRECTORY}/*")]

    def has_output(self, text: str) -> bool:
        return (self.directory / OUTPUT_DIRECTORY / hash_text(text)).exists()

    def summarize(self) -> RunSummary:
        record = self.record
        model_path = self.directory / MODEL_FILE
        return RunSummary(
            run=self.name,
            preset=record.preset,
            validation_accuracy=record.validation_accuracy,
            train_seconds=record.train_seconds,
            parameters=record.parameters,
            xla=record.xla,
            dropped_test_images=record.dropped_test_images,
            validation_count=record.validation_count,
            submission=str(self.submission_path.absolute()) if self.submission_path else None,
            model=str(model_path.absolute()) if model_path.exists() else None,
        )
