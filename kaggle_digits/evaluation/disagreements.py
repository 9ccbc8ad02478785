"""Find the images on which several runs predict different classes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from kaggle_digits.data.dataset import ImageDataset


@dataclass(frozen=True)
class DatasetPredictions:
    """One run's predictions for a dataset."""

    run_name: str
    classes: Sequence[str]
    dataset: ImageDataset
    probabilities: np.ndarray  # Shape (image_count, class_count).


@dataclass(frozen=True)
class Disagreements:
    shared_count: int  # The distinct images that all of the compared runs predicted.
    dataset: ImageDataset  # Those with different predictions, in descending order of the runs' lowest confidence.
    predicted_classes: dict[str, np.ndarray]  # By run name: one class name for each image of `dataset`.


def find_disagreements(all_predictions: Sequence[DatasetPredictions]) -> Disagreements | None:
    """Compare the largest group of runs that have images in common with one of them. Others are ignored.

    Args:
        all_predictions: One entry for each run. Images are matched by fingerprint.

    Returns:
        None if no two runs have an image in common, or if they agree on every image.
    """
    groups = [
        [
            other
            for other in all_predictions
            if np.isin(predictions.dataset.fingerprints, other.dataset.fingerprints).any()
        ]
        for predictions in all_predictions
    ]
    group = max(groups, key=len, default=[])
    if len(group) < 2:
        return None

    shared_fingerprints = reduce(np.intersect1d, [predictions.dataset.fingerprints for predictions in group])
    shared_indices = []
    class_rows = []
    confidence_rows = []
    for predictions in group:
        _, indices, _ = np.intersect1d(predictions.dataset.fingerprints, shared_fingerprints, return_indices=True)
        probabilities = predictions.probabilities[indices]
        shared_indices.append(indices)
        class_rows.append(np.array(predictions.classes)[probabilities.argmax(axis=1)])
        confidence_rows.append(probabilities.max(axis=1))

    predicted_classes = np.array(class_rows)  # Shape (run_count, shared_count).
    differing_indices = np.flatnonzero((predicted_classes != predicted_classes[0]).any(axis=0))
    if not len(differing_indices):
        return None
    min_confidences = np.min(confidence_rows, axis=0)[differing_indices]
    differing_indices = differing_indices[np.argsort(-min_confidences, kind="stable")]
    return Disagreements(
        shared_count=len(shared_fingerprints),
        dataset=group[0].dataset.select(shared_indices[0][differing_indices]),
        predicted_classes={
            predictions.run_name: classes[differing_indices]
            for predictions, classes in zip(group, predicted_classes, strict=True)
        },
    )
