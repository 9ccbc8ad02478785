"""Load images for a finished run, and predict them with it. The run is a trained one or an ensemble."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NotRequired, TypedDict

import numpy as np

from kaggle_digits.data.dataset import ImageDataset
from kaggle_digits.data.io.file_source import FileSource
from kaggle_digits.data.preprocessing.datasets import match_dataset_tone, resize_dataset
from kaggle_digits.data.preprocessing.orientation import can_transpose, transpose_images
from kaggle_digits.data.preprocessing.preprocessor import Preprocessor
from kaggle_digits.data.preprocessing.sampling import sample_pixels
from kaggle_digits.data.preprocessing.tone import Tone, measure_tone, measure_training_tone
from kaggle_digits.data.readers.discovery import DatasetSource
from kaggle_digits.data.readers.image_directory import ImageDirectory
from kaggle_digits.data.splits import join_splits
from kaggle_digits.ensembling.creation import combine_part_probabilities
from kaggle_digits.errors import DigitsError
from kaggle_digits.inference.orientation_check import OrientationProbe, check_orientation, choose_probe_indices
from kaggle_digits.metrics.calibration import TEMPERATURE_PRIOR_WEIGHT, apply_temperature, fit_temperature
from kaggle_digits.store.run import MODEL_FILE, Run
from kaggle_digits.store.schemas.run import RunRecord
from kaggle_digits.store.workspace import Workspace

# No leading zeros, and at most 15 digits, so that the name survives a round trip through a JSON number.
INTEGER_CLASS_PATTERN = re.compile(r"0|[1-9][0-9]{0,14}")


class ImagePrediction(TypedDict):
    """One image's prediction. An image with a `problem` has no label and no confidence."""

    id: int | str
    label: int | str | None  # An integer if every class name is one.
    confidence: float | None
    problem: NotRequired[str]


def get_preprocessor(run: Run) -> Preprocessor:
    """Return the preprocessor of `run`, or that of an ensemble's first part."""
    record = _get_training_record(run)
    tone = Tone(record.tone.background, record.tone.foreground, record.tone.has_fixed_scale) if record.tone else None
    # A record without `preparation` is from release 0.1.0, which trained only on pixel CSVs.
    return Preprocessor(record.preparation or "digits", record.shape, tone)


def load_dataset_for_run(workspace: Workspace, run: Run, source: DatasetSource) -> ImageDataset:
    """Load images, preprocessed as the run's training images were.

    Args:
        workspace: The workspace whose cache is used.
        run: The run that will predict the images.
        source: The images.

    Raises:
        DigitsError: If the images cannot be read, or cannot be matched to the training images.
    """
    preprocessor = _get_source_preprocessor(workspace, run, source)
    dataset = workspace.loader.load_dataset(source, preprocessor)
    if preprocessor.kind == "digits" or _has_recorded_tone(run) or not measure_tone(sample_pixels(dataset.pixels)):
        return dataset
    training_dataset = load_training_dataset(workspace, run)
    if training_dataset is None:
        return dataset
    return match_dataset_tone(dataset, measure_training_tone(sample_pixels(training_dataset.pixels)))


def _get_source_preprocessor(workspace: Workspace, run: Run, source: DatasetSource) -> Preprocessor:
    preprocessor = get_preprocessor(run)
    is_table = not isinstance(source.content, ImageDirectory)
    is_from_first_release = _get_training_record(run).preparation is None
    if is_table and is_from_first_release and workspace.loader.load_dataset(source).shape == preprocessor.shape:
        # Release 0.1.0 passed a table's pixels to the model unchanged.
        return replace(preprocessor, kind="resize")
    return preprocessor


def load_training_dataset(workspace: Workspace, run: Run) -> ImageDataset | None:
    """Return the images that `run` trained and validated on, preprocessed and in the order of its arrays.

    Args:
        workspace: Its train.csv is tried after the source in the run's record.
        run: A trained run or an ensemble.

    Returns:
        None if neither source has all of the images.
    """
    record = _get_training_record(run)
    recorded_path = workspace.root / record.source if record.source else None
    for location in (recorded_path, workspace.find_table("train")):
        if location is None:
            continue
        with suppress(DigitsError, OSError):
            for dataset in _load_training_splits(workspace, run, location):
                if np.isin(run.arrays.fingerprints, dataset.fingerprints).all():
                    indices = _find_fingerprint_indices(run.arrays.fingerprints, dataset.fingerprints)
                    return replace(dataset.select(indices), classes=tuple(run.record.classes), labels=run.arrays.labels)
    return None


def _load_training_splits(workspace: Workspace, run: Run, location: Path | FileSource) -> Iterator[ImageDataset]:
    """Yield the split that `run` read from `location`, and then its union with a predefined validation split."""
    loader = workspace.loader
    source = loader.discover_source(location, _get_training_record(run).side)
    preprocessor = _get_source_preprocessor(workspace, run, source)
    dataset = loader.load_dataset(source, preprocessor)
    yield dataset

    if split := source.validation_split:
        validation_dataset = loader.load_dataset(split.discover_source(), preprocessor)
        if dataset.labels is not None and validation_dataset.labels is not None:
            yield join_splits(dataset, validation_dataset, f"{split.name}/")


def predict_dataset(run: Run, dataset: ImageDataset) -> np.ndarray:
    """Return calibrated class probabilities of shape (image_count, class_count).

    Args:
        run: A trained run or an ensemble.
        dataset: Images that were preprocessed for `run`. They are resized for a part that has another input shape.
    """
    probabilities = _predict_probabilities(run, lambda part: resize_dataset(dataset, part.record.shape).pixels)
    return _calibrate_probabilities(run, probabilities)


def predict_source(
    workspace: Workspace,
    run: Run,
    source: DatasetSource,
    dataset: ImageDataset,
    true_labels: np.ndarray | None = None,
) -> np.ndarray:
    """Return calibrated class probabilities of shape (image_count, class_count).

    Args:
        workspace: The workspace whose cache is used.
        run: A trained run or an ensemble.
        source: The images. A part of an ensemble that has another preprocessor loads them again.
        dataset: The result of `load_dataset_for_run` for `run` and `source`.
        true_labels: Each image's index in the run's classes, if known. They decide whether `source` is transposed.

    Raises:
        DigitsError: If the images fit `run` far better when they are transposed.
    """
    if dataset.problem_mask.all():
        return np.zeros((len(dataset), len(run.record.classes)), np.float32)
    stored_probabilities = _get_stored_probabilities(run, dataset)
    if stored_probabilities is not None:
        return _calibrate_probabilities(run, stored_probabilities)
    probe_indices = choose_probe_indices(dataset)

    def get_pixels(part: Run) -> np.ndarray:
        """Return the images followed by the transposed probe images, so that each model is loaded once."""
        is_preprocessed = get_preprocessor(part) == get_preprocessor(run)
        pixels = (dataset if is_preprocessed else load_dataset_for_run(workspace, part, source)).pixels
        probe_pixels = pixels[probe_indices]
        if can_transpose(part.record.shape):
            probe_pixels = transpose_images(probe_pixels)
        return np.concatenate([pixels, probe_pixels])

    all_probabilities = _calibrate_probabilities(run, _predict_probabilities(run, get_pixels))
    probabilities, transposed_probabilities = np.split(all_probabilities, [len(dataset)])
    check_orientation(
        OrientationProbe(probe_indices, probabilities[probe_indices], transposed_probabilities), true_labels
    )
    return probabilities


def list_predictions(dataset: ImageDataset, classes: Sequence[str], probabilities: np.ndarray) -> list[ImagePrediction]:
    """Return each image's id, label and confidence.

    Args:
        dataset: The predicted images.
        classes: The run's class names.
        probabilities: Shape (image_count, class_count).
    """
    labels: Sequence[int | str] = classes
    if all(INTEGER_CLASS_PATTERN.fullmatch(name) for name in classes):
        labels = [int(name) for name in classes]
    class_indices = probabilities.argmax(axis=1).tolist()
    confidences = probabilities.max(axis=1).clip(0, 1).tolist()
    predictions = [
        ImagePrediction(id=image_id, label=labels[class_index], confidence=confidence)
        for image_id, class_index, confidence in zip(dataset.ids.tolist(), class_indices, confidences, strict=True)
    ]
    for index, problem in dataset.get_problems_by_index().items():
        predictions[index] = ImagePrediction(id=predictions[index]["id"], label=None, confidence=None, problem=problem)
    return predictions


def _get_training_record(run: Run) -> RunRecord:
    """Return the record of `run`, or of the first trained run in an ensemble."""
    return _get_training_record(run.parts[0]) if run.parts else run.record


def _has_recorded_tone(run: Run) -> bool:
    """Return False for a run of release 0.1.0 or 0.2.0, whose tone only its training images tell."""
    return "tone" in _get_training_record(run).model_fields_set


def _get_stored_probabilities(run: Run, dataset: ImageDataset) -> np.ndarray | None:
    """Return the probabilities that `run` stored for `dataset`, if those are its test images."""
    # A run without a recorded tone predicted its test images in their own polarity and scale.
    may_differ_in_tone = dataset.shape[2] == 1 and dataset.source_fingerprints is not None
    if dataset.digest != run.record.test or (may_differ_in_tone and not _has_recorded_tone(run)):
        return None
    return run.arrays.test_probabilities


def _predict_probabilities(run: Run, get_pixels: Callable[[Run], np.ndarray]) -> np.ndarray:
    """Return the output of the run's model. An ensemble's temperatures were fitted to such outputs of its parts."""
    if run.parts:
        part_probabilities = [_predict_probabilities(part, get_pixels) for part in run.parts]
        return combine_part_probabilities(run.record.parts, part_probabilities)

    from kaggle_digits.inference.predictor import predict_with_saved_model

    return predict_with_saved_model(run.directory / MODEL_FILE, get_pixels(run))


def _calibrate_probabilities(run: Run, probabilities: np.ndarray) -> np.ndarray:
    """Apply a temperature that is fitted to the validation set, if `run` is from release 0.1.0 or 0.2.0."""
    arrays = run.arrays
    if run.parts or run.record.temperature is not None or not len(arrays.validation_indices):
        return probabilities
    temperature = fit_temperature(arrays.validation_probabilities, arrays.validation_labels, TEMPERATURE_PRIOR_WEIGHT)
    return apply_temperature(probabilities, temperature)


def _find_fingerprint_indices(requested_fingerprints: np.ndarray, fingerprints: np.ndarray) -> np.ndarray:
    """Return each requested fingerprint's index. Duplicates match in order, so each image keeps its own id."""
    indices_by_fingerprint: defaultdict[int, list[int]] = defaultdict(list)
    for index, fingerprint in enumerate(fingerprints.tolist()):
        indices_by_fingerprint[fingerprint].append(index)

    indices = []
    for fingerprint in requested_fingerprints.tolist():
        matches = indices_by_fingerprint[fingerprint]
        # The last match stays, in case the source now has fewer duplicates than the run had.
        indices.append(matches.pop(0) if len(matches) > 1 else matches[0])
    return np.array(indices)
