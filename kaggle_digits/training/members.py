"""A run's members: each snapshot's saved model and predictions, and their combination."""

import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from kaggle_digits.backend.devices import Device
from kaggle_digits.backend.lazy_modules import KerasModel
from kaggle_digits.config.recipe import Recipe
from kaggle_digits.data.augmentation import preview_augmentation
from kaggle_digits.data.dataset import ImageDataset, sample_validation_indices
from kaggle_digits.inference.predictor import BatchCallback, Predictor
from kaggle_digits.metrics.calibration import TEMPERATURE_PRIOR_WEIGHT, apply_temperature, fit_temperature
from kaggle_digits.models.builder import build_network
from kaggle_digits.models.inference_model import build_combined_model, build_member_model
from kaggle_digits.models.saving import save_model
from kaggle_digits.store.run import MODEL_FILE
from kaggle_digits.store.schemas.member import MemberArrays
from kaggle_digits.store.schemas.run import MemberRecord, RunArrays
from kaggle_digits.training.train_step import TrainState

# A temperature that was fitted on training images is too low as far as the network has memorized them, which it does
# on a small dataset. Its logarithm is halved at this dataset size, and shrunk further below it.
HALF_SHRINKAGE_IMAGE_COUNT = 2000


def format_member_name(member_index: int) -> str:
    """Return the path of a member's files in the run's directory, without a suffix."""
    return f"members/{member_index:02}"


class MemberStore:
    """Writes and combines the members of one run, with a float32 model for each of its architectures.

    Args:
        recipe: Gives the architectures and the test-time augmentation.
        dataset: The labeled images, of which each member predicts its validation set.
        test_dataset: The images that every member predicts, if any.
        run_directory: Where the files are written.
        device: Where predictions are computed.
    """

    def __init__(
        self,
        recipe: Recipe,
        dataset: ImageDataset,
        test_dataset: ImageDataset | None,
        run_directory: Path,
        device: Device,
    ) -> None:
        assert dataset.labels is not None
        self._recipe = recipe
        self._dataset = dataset
        self._labels = dataset.labels
        self._test_dataset = test_dataset
        self._run_directory = run_directory
        self._architectures = recipe.get_architectures()
        self.networks = [self._build_network(index) for index in range(len(self._architectures))]
        self.predictors = [Predictor(build_member_model(network, recipe), device) for network in self.networks]

    def save_member(
        self,
        name: str,
        architecture_index: int,
        snapshot: TrainState,
        validation_indices: np.ndarray,
        on_batch_end: BatchCallback,
    ) -> float | None:
        """Save a snapshot as a calibrated model, with its predictions for its validation set and the test images.

        Args:
            name: A result of `format_member_name`.
            architecture_index: The architecture that `snapshot` has.
            snapshot: The weights and buffers.
            validation_indices: The images of the dataset that the snapshot did not train on.
            on_batch_end: Receives the size of each predicted batch.

        Returns:
            The member's validation accuracy, or None if `validation_indices` is empty.
        """
        predictor = self.predictors[architecture_index]
        predictor.set_weights(snapshot.weights, snapshot.buffers)
        validation_probabilities = predictor.predict(self._dataset.pixels[validation_indices], on_batch_end)
        if len(validation_indices):
            validation_labels = self._labels[validation_indices]
            temperature = fit_temperature(validation_probabilities, validation_labels, TEMPERATURE_PRIOR_WEIGHT)
        else:
            temperature = self._estimate_temperature(predictor)
        test_probabilities = None
        if self._test_dataset:
            test_probabilities = predictor.predict(self._test_dataset.pixels, on_batch_end)
            test_probabilities = apply_temperature(test_probabilities, temperature)
        validation_probabilities = apply_temperature(validation_probabilities, temperature)
        arrays = MemberArrays(validation_indices, validation_probabilities, test_probabilities, temperature)
        arrays.write(self._get_arrays_path(name))
        model = build_member_model(self.networks[architecture_index], self._recipe, temperature)
        save_model(model, self._get_model_path(name))
        if not len(validation_indices):
            return None
        return float((validation_probabilities.argmax(axis=1) == self._labels[validation_indices]).mean())

    def combine_members(self, members: Sequence[MemberRecord]) -> tuple[RunArrays, float]:
        """Save all `members` as the run's model.

        Returns:
            That model's predictions, and the temperature of its last layer.
        """
        member_arrays = [
            MemberArrays.read(self._get_arrays_path(member.name), has_test_set=bool(self._test_dataset))
            for member in members
        ]
        arrays = self._average_predictions(member_arrays)
        model_path = self._run_directory / MODEL_FILE
        if len(members) == 1 and member_arrays[0].temperature is not None:
            shutil.copyfile(self._get_model_path(members[0].name), model_path)
            return arrays, member_arrays[0].temperature

        # An average of calibrated members is underconfident.
        temperature = 1.0
        if len(arrays.validation_indices):
            temperature = fit_temperature(
                arrays.validation_probabilities, arrays.validation_labels, TEMPERATURE_PRIOR_WEIGHT
            )
            arrays = _calibrate_arrays(arrays, temperature)
        member_models = [
            self._load_member_model(member, stored.temperature or 1)
            for member, stored in zip(members, member_arrays, strict=True)
        ]
        save_model(build_combined_model(member_models, temperature), model_path)
        return arrays, temperature

    def _estimate_temperature(self, predictor: Predictor) -> float:
        """Return a temperature without a validation set, from new augmentations of some training images."""
        indices = sample_validation_indices(np.arange(len(self._dataset)))
        probabilities = predictor.predict(preview_augmentation(self._dataset.pixels[indices], self._recipe.augment))
        temperature = fit_temperature(probabilities, self._labels[indices], TEMPERATURE_PRIOR_WEIGHT)
        return temperature ** (len(self._dataset) / (len(self._dataset) + HALF_SHRINKAGE_IMAGE_COUNT))

    def _load_member_model(self, member: MemberRecord, temperature: float) -> KerasModel:
        """Build the member's model anew, so that nothing but weights is taken from its file."""
        model = build_member_model(self._build_network(member.architecture), self._recipe, temperature)
        model.load_weights(self._get_model_path(member.name))
        return model

    def _average_predictions(self, member_arrays: Sequence[MemberArrays]) -> RunArrays:
        """Average all members on the test images, and on each training image those that validated on it."""
        class_count = len(self._dataset.classes)
        validation_sums = np.zeros((len(self._dataset), class_count), np.float32)
        prediction_counts = np.zeros(len(self._dataset), np.float32)
        test_probabilities = None
        if self._test_dataset:
            test_probabilities = np.zeros((len(self._test_dataset), class_count), np.float32)
        for arrays in member_arrays:
            validation_sums[arrays.validation_indices] += arrays.validation_probabilities
            prediction_counts[arrays.validation_indices] += 1
            if test_probabilities is not None and arrays.test_probabilities is not None:
                test_probabilities += arrays.test_probabilities / len(member_arrays)
        validation_indices = np.flatnonzero(prediction_counts)
        return RunArrays(
            fingerprints=self._dataset.fingerprints,
            labels=self._labels,
            validation_indices=validation_indices,
            validation_probabilities=validation_sums[validation_indices] / prediction_counts[validation_indices, None],
            test_probabilities=test_probabilities,
            test_ids=self._test_dataset.ids if self._test_dataset else None,
        )

    def _build_network(self, architecture_index: int) -> KerasModel:
        return build_network(self._architectures[architecture_index], self._dataset.shape, len(self._dataset.classes))

    def _get_model_path(self, name: str) -> Path:
        return self._run_directory / f"{name}.keras"

    def _get_arrays_path(self, name: str) -> Path:
        return self._run_directory / f"{name}.npz"


def _calibrate_arrays(arrays: RunArrays, temperature: float) -> RunArrays:
    arrays = replace(arrays, validation_probabilities=apply_temperature(arrays.validation_probabilities, temperature))
    if arrays.test_probabilities is None:
        return arrays
    return replace(arrays, test_probabilities=apply_temperature(arrays.test_probabilities, temperature))
