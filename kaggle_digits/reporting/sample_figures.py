"""The figures of `inspect --out` and `predict --seen`."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from kaggle_digits.config.recipe import AugmentationConfig
from kaggle_digits.data.augmentation import preview_augmentation
from kaggle_digits.data.dataset import ImageDataset
from kaggle_digits.inference.prediction import ImagePrediction
from kaggle_digits.reporting.image_grids import draw_image_grid

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SAMPLES_PER_ROW = 5
MAX_CLASS_ROWS = 20
MAX_UNLABELED_ROWS = 8
MAX_PREDICTION_COUNT = 100


def draw_samples(dataset: ImageDataset, augmentation: AugmentationConfig, preset_name: str) -> "Figure":
    """Draw a row for each class: a few of its images, and then the same images augmented.

    Args:
        dataset: Preprocessed images. Without labels, the rows are a random sample.
        augmentation: The augmentation to preview.
        preset_name: The preset that the title names.
    """
    order = np.random.default_rng(0).permutation(len(dataset))
    row_labels = dataset.classes[:MAX_CLASS_ROWS]
    if dataset.labels is None:
        row_count = min(MAX_UNLABELED_ROWS, math.ceil(len(order) / SAMPLES_PER_ROW))
        grid_indices = np.resize(order, (row_count, SAMPLES_PER_ROW))
    else:
        class_indices = [order[dataset.labels[order] == label] for label in range(len(row_labels))]
        grid_indices = np.array([np.resize(indices, SAMPLES_PER_ROW) for indices in class_indices])

    originals = dataset.pixels[grid_indices]  # Shape (row_count, SAMPLES_PER_ROW, height, width, channels).
    augmented = preview_augmentation(originals.reshape(-1, *dataset.shape), augmentation).reshape(originals.shape)
    white_column = np.full_like(originals[:, :1], 255)
    grid = np.concatenate([originals, white_column, augmented], axis=1)

    subject = "Samples"
    if len(row_labels) < len(dataset.classes):
        subject += f" (the first {len(row_labels)} classes)"
    return draw_image_grid(
        grid.reshape(-1, *dataset.shape),
        column_count=grid.shape[1],
        row_labels=row_labels,
        title=f"{subject}, and the same as {preset_name} augments them",
    )


def draw_predictions(dataset: ImageDataset, predictions: Sequence[ImagePrediction]) -> "Figure":
    """Draw the model's inputs with their predictions. Of many, draw the unreadable and the least confident ones.

    Args:
        dataset: Preprocessed images.
        predictions: One for each image.
    """
    confidences = [prediction["confidence"] or 0 for prediction in predictions]
    indices = np.sort(np.argsort(confidences, kind="stable")[:MAX_PREDICTION_COUNT])
    captions = [_format_caption(predictions[index]) for index in indices]
    title = "What the network saw"
    if len(dataset) > MAX_PREDICTION_COUNT:
        title += f": the {MAX_PREDICTION_COUNT} least certain of {len(dataset):,}"
    return draw_image_grid(dataset.pixels[indices], captions, title=title)


def _format_caption(prediction: ImagePrediction) -> str:
    if prediction["label"] is None:
        return f"no label\n{prediction['id']}"
    return f"{prediction['label']} ({prediction['confidence']:.2f})\n{prediction['id']}"
