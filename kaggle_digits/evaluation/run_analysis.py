"""The numbers behind one run's report. Each is computed on first use."""

from dataclasses import dataclass
from functools import cached_property
from typing import TypedDict

import numpy as np

from kaggle_digits.data.dataset import ImageDataset, get_size_range
from kaggle_digits.ensembling.selection import MIN_VALIDATION_COUNT, assign_folds, cross_fit_ensemble
from kaggle_digits.evaluation.disagreements import DatasetPredictions
from kaggle_digits.evaluation.evaluator import Evaluation, evaluate_validation_set
from kaggle_digits.evaluation.label_errors import find_label_errors
from kaggle_digits.evaluation.model_selection import ProbeModel, choose_probe_model
from kaggle_digits.evaluation.robustness import RobustnessResult, measure_robustness
from kaggle_digits.inference.prediction import get_preprocessor, load_dataset_for_run, load_training_dataset
from kaggle_digits.metrics.classification import get_label_probabilities
from kaggle_digits.store.run import Run
from kaggle_digits.store.workspace import Workspace

CALIBRATION_FOLD_COUNT = 2
PREFERRED_EXAMPLE_CLASS = "6"  # The rotation sweep shows it become a 9.


class SuspectLabel(TypedDict):
    """A validation label that may be wrong."""

    run: str
    id: int | str | None  # None if the training images were not found.
    row: int  # The image's index in the run's training dataset.
    label: str
    predicted: str
    chance_wrong: float


class ProbeRow(TypedDict):
    run: str
    probe: str
    levels: list[float]


class CurveRow(ProbeRow):
    """The accuracy on `count` images, at each level."""

    count: int
    accuracy: list[float]


class SweepRow(ProbeRow):
    """Each class's probability for the image with the index `row`, at each level."""

    row: int
    probabilities: dict[str, list[float]]


@dataclass(frozen=True, eq=False)
class RunAnalysis:
    workspace: Workspace
    run: Run
    name: str  # The run's name, made unique within the report.
    public_score: float | None = None
    probe_budget_fraction: float = 1  # With 0, no model is loaded.

    @property
    def classes(self) -> list[str]:
        return list(self.run.record.classes)

    @property
    def validation_indices(self) -> np.ndarray:
        return self.run.arrays.validation_indices

    @property
    def has_validation_set(self) -> bool:
        return len(self.validation_indices) > 0

    @property
    def probabilities(self) -> np.ndarray:
        """The validation probabilities, of shape (validation_count, class_count)."""
        return self.run.arrays.validation_probabilities

    @cached_property
    def true_labels(self) -> np.ndarray:
        return self.run.arrays.validation_labels

    @cached_property
    def predicted_labels(self) -> np.ndarray:
        return np.asarray(self.probabilities.argmax(axis=1))

    @cached_property
    def dataset(self) -> ImageDataset | None:
        """The training and validation images, if they can still be found."""
        return load_training_dataset(self.workspace, self.run)

    @property
    def input_shape(self) -> tuple[int, ...]:
        return get_preprocessor(self.run).shape

    @property
    def source_size_range(self) -> dict[str, list[int]] | None:
        """The height and width of the `smallest`, `median` and `largest` image before preprocessing, if known."""
        if not self.dataset or self.dataset.source_sizes is None:
            return None
        return get_size_range(self.dataset)

    @cached_property
    def metrics(self) -> Evaluation | None:
        return evaluate_validation_set(self.run) if self.has_validation_set else None

    @cached_property
    def misclassified_indices(self) -> np.ndarray:
        """Indices in the validation set, in descending order of confidence."""
        indices = np.flatnonzero(self.predicted_labels != self.true_labels)
        return indices[np.argsort(-self.probabilities[indices].max(axis=1), kind="stable")]

    @cached_property
    def calibrated_probabilities(self) -> np.ndarray | None:
        """The validation probabilities, each scaled by a temperature that was fitted on other images."""
        fingerprints = self.run.arrays.fingerprints[self.validation_indices]
        if len(np.unique(fingerprints)) < MIN_VALIDATION_COUNT:
            return None
        folds = assign_folds(fingerprints, CALIBRATION_FOLD_COUNT)
        return cross_fit_ensemble([self.probabilities], self.true_labels, folds)

    @cached_property
    def suspects(self) -> list[SuspectLabel]:
        """The validation labels that may be wrong, the most probable error first."""
        if not self.has_validation_set:
            return []
        indices, error_probabilities = find_label_errors(self.probabilities, self.true_labels)
        suspects = []
        for index, error_probability in zip(indices, error_probabilities, strict=True):
            image_index = int(self.validation_indices[index])
            suspect = SuspectLabel(
                run=self.name,
                id=self.dataset.ids.item(image_index) if self.dataset else None,
                row=image_index,
                label=self.classes[self.true_labels[index]],
                predicted=self.classes[self.predicted_labels[index]],
                chance_wrong=float(error_probability),
            )
            suspects.append(suspect)
        return suspects

    @cached_property
    def probe_model(self) -> ProbeModel | None:
        """The model that the probes use, or None if there are no probes."""
        if self.probe_budget_fraction and self.dataset and self.has_validation_set:
            return choose_probe_model(self.run, self.workspace.runs_directory)
        return None

    @cached_property
    def example_index(self) -> int:
        """The image that the probes show: the one with the most probable label, of the preferred class if possible."""
        assert self.probe_model
        scores = get_label_probabilities(self.probabilities, self.true_labels)
        scores[np.array(self.classes)[self.true_labels] == PREFERRED_EXAMPLE_CLASS] += 1
        scores[~np.isin(self.validation_indices, self.probe_model.validation_indices)] = 0
        return int(self.validation_indices[scores.argmax()])

    @cached_property
    def robustness(self) -> RobustnessResult:
        """The probes' results. Requires `probe_model`, and loads it."""
        assert self.probe_model and self.dataset
        return measure_robustness(self.probe_model, self.dataset, self.example_index, self.probe_budget_fraction)

    def list_probe_rows(self) -> list[CurveRow | SweepRow]:
        """Run the probes, if there are any, and return a row for each."""
        if not self.probe_model:
            return []
        image_count = self.robustness.image_count
        curve_rows = [
            CurveRow(
                run=self.name,
                probe=name,
                levels=curve.levels,
                count=image_count,
                accuracy=(curve.correct_counts / image_count).tolist(),
            )
            for name, curve in self.robustness.curves.items()
        ]
        sweep_rows = [
            SweepRow(
                run=self.name,
                probe=name,
                levels=sweep.levels,
                row=self.example_index,
                probabilities=dict(zip(self.classes, sweep.probabilities.T.tolist(), strict=True)),
            )
            for name, sweep in self.robustness.sweeps.items()
        ]
        return [*curve_rows, *sweep_rows]

    def get_validation_predictions(self) -> DatasetPredictions | None:
        """Return the validation images with their probabilities, if there are any and they can be found."""
        if not (self.dataset and self.has_validation_set):
            return None
        validation_dataset = self.dataset.select(self.validation_indices)
        return DatasetPredictions(self.name, self.classes, validation_dataset, self.probabilities)

    def load_test_predictions(self) -> DatasetPredictions | None:
        """Return the workspace's test images with their stored probabilities, if the run predicted those images."""
        probabilities = self.run.arrays.test_probabilities
        if probabilities is None:
            return None
        table = self.workspace.find_table("test")
        if table is None:
            return None
        source = self.workspace.loader.discover_source(table, "test")
        test_dataset = load_dataset_for_run(self.workspace, self.run, source)
        if test_dataset.digest != self.run.record.test:
            return None
        return DatasetPredictions(self.name, self.classes, test_dataset, probabilities)

    def list_omissions(self) -> list[str]:
        """Return a message for each part of the report that cannot be shown, with the reason."""
        messages = []
        if not self.has_validation_set:
            messages.append(
                f"{self.name} has no validation set, so its accuracy, mistakes, suspect labels and robustness are "
                "left out. To see them, train with a holdout or with folds."
            )
        if not self.dataset:
            messages.append(
                f"The training images of {self.name} were not found, so figures of them and its robustness are "
                "left out. To see them, put the data back where it was."
            )
        if messages or self.probe_model:
            return messages
        if not self.probe_budget_fraction:
            return [f"The robustness of {self.name} is left out, as asked."]
        return [
            f"The robustness of {self.name} is left out: its saved models are missing, or all trained on the "
            "validation images."
        ]
