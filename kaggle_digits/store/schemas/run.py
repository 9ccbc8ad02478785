"""The schemas of a finished run, format 1: `run.json` and `arrays.npz`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from kaggle_digits.store.schemas.base import StoredFile, StoredModel
from kaggle_digits.utils import files


class DeviceRecord(StoredModel):
    kind: str
    name: str
    xla: bool
    precision: str
    backend: str
    xla_augmentation: bool = False
    gpu_count: int = 1


class MemberRecord(StoredModel):
    """One snapshot of one network."""

    name: str  # The path of its files in the run's directory, without a suffix.
    architecture: int
    validation_accuracy: float | None
    network: int
    fold: int
    snapshot: int
    step: int


class HistoryPoint(StoredModel):
    """One point of the training curves. Release 0.1.0 stored only `network`, `step` and `loss`."""

    network: int
    step: int
    loss: float
    epoch: float | None = None
    accuracy: float | None = None
    validation_loss: float | None = None
    validation_accuracy: float | None = None


class EnsemblePart(StoredModel):
    run: str
    weight: float
    temperature: float
    folder: str  # The path of the run's copy in the ensemble's directory.


class ToneRecord(StoredModel):
    """The polarity and scale of training images on a plain background. `Tone` describes the fields."""

    background: int
    foreground: int
    has_fixed_scale: bool


class RunDescription(StoredModel):
    """What was requested, and on which images."""

    preset: str | None = None
    minutes: float | None = None
    requested: str | None = None  # The hash of the requested recipe.
    data: str  # The digest of the training dataset.
    test: str | None  # The digest of the test dataset.
    classes: tuple[str, ...]
    shape: tuple[int, ...]
    dropped_test_images: int = 0
    preparation: str | None = None  # None in an ensemble, and in a run of release 0.1.0, which read only pixel CSVs.
    tone: ToneRecord | None = None  # None for digits and photographs. Releases 0.1.0 and 0.2.0 lack the key.
    source: str | None = None
    side: str = "train"


class TrainingDetails(StoredModel):
    """What a training cost and produced. An ensemble has the defaults."""

    train_seconds: float | None = None
    predict_seconds: float | None = None
    train_flop: int | None = None
    parameters: int | None = None
    xla: bool | None = None
    device: DeviceRecord | None = None
    devices: list[DeviceRecord] = []
    compilations: int | None = None
    versions: dict[str, str] = {}
    members: list[MemberRecord] = []
    history: list[HistoryPoint] = []
    # Already built into the model and the arrays. None in runs of releases 0.1.0 and 0.2.0, which are uncalibrated.
    temperature: float | None = None


class EnsembleDetails(StoredModel):
    """The runs that an ensemble was offered, and those that it uses. A trained run has the defaults."""

    parts: list[EnsemblePart] = []
    candidates: list[str] = []


class RunRecord(EnsembleDetails, TrainingDetails, RunDescription, StoredFile):
    """The content of `run.json`."""

    created: str
    validation_accuracy: float | None
    validation_count: int


@dataclass(frozen=True, eq=False)
class RunArrays:
    """The content of `arrays.npz`."""

    fingerprints: np.ndarray  # One for each image of the training dataset.
    labels: np.ndarray  # One for each image of the training dataset.
    validation_indices: np.ndarray
    validation_probabilities: np.ndarray  # Shape (len(validation_indices), class_count).
    test_probabilities: np.ndarray | None = None
    test_ids: np.ndarray | None = None

    @property
    def validation_labels(self) -> np.ndarray:
        return np.asarray(self.labels[self.validation_indices])

    @classmethod
    def read(cls, path: Path, *, has_test_set: bool) -> Self:
        """Return the content of `path`, which must hold the test arrays if `has_test_set`."""
        arrays = files.read_arrays(path)
        try:
            return cls(
                fingerprints=arrays["fingerprints"],
                labels=arrays["labels"],
                validation_indices=arrays["rows"],
                validation_probabilities=arrays["validation"],
                test_probabilities=arrays["test"] if has_test_set else None,
                test_ids=arrays["test_ids"] if has_test_set else None,
            )
        except KeyError:
            raise files.CorruptFileError(path) from None

    def write(self, path: Path) -> None:
        files.write_arrays(
            path,
            fingerprints=self.fingerprints,
            labels=self.labels,
            rows=self.validation_indices,
            validation=self.validation_probabilities,
            test=self.test_probabilities,
            test_ids=self.test_ids,
        )
