"""The images that each fold validates on."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from kaggle_digits.config.recipe import Recipe
from kaggle_digits.data.dataset import ImageDataset


def has_single_holdout(recipe: Recipe) -> bool:
    """Return whether `recipe` has one validation set, which a predefined one can replace."""
    return recipe.folds == 1 and recipe.holdout > 0


def get_validation_masks(dataset: ImageDataset, recipe: Recipe) -> list[np.ndarray]:
    """Return, for each fold of `recipe`, which images of `dataset` are its validation set."""
    if dataset.validation_mask is not None and has_single_holdout(recipe):
        return [dataset.validation_mask]
    return [np.isin(dataset.buckets, buckets) for buckets in recipe.get_validation_buckets()]


def join_splits(train_dataset: ImageDataset, validation_dataset: ImageDataset, id_prefix: str) -> ImageDataset:
    """Return one dataset, whose `validation_mask` marks the images of `validation_dataset`.

    Args:
        train_dataset: Labeled and preprocessed images.
        validation_dataset: Likewise, with the same preprocessing. Its classes may differ.
        id_prefix: Starts the id of each validation image, so that the ids stay distinct.
    """
    datasets = (train_dataset, validation_dataset)

    def concatenate_field(name: str, get_default: Callable[[ImageDataset], np.ndarray]) -> np.ndarray | None:
        """Concatenate an optional field, which a table has only if preprocessing changed its images."""
        arrays = [getattr(dataset, name) for dataset in datasets]
        if all(array is None for array in arrays):
            return None
        pairs = zip(datasets, arrays, strict=True)
        return np.concatenate([get_default(dataset) if array is None else array for dataset, array in pairs])

    classes = tuple(dict.fromkeys(train_dataset.classes + validation_dataset.classes))
    labels = np.concatenate(
        [np.array(list(map(classes.index, dataset.classes)), np.int32)[dataset.labels] for dataset in datasets]
    )
    return replace(
        train_dataset,
        pixels=np.concatenate([dataset.pixels for dataset in datasets]),
        ids=np.concatenate([train_dataset.ids.astype(str), np.char.add(id_prefix, validation_dataset.ids.astype(str))]),
        classes=classes,
        labels=labels,
        source_fingerprints=concatenate_field("source_fingerprints", lambda dataset: dataset.fingerprints),
        source_sizes=concatenate_field("source_sizes", lambda dataset: np.tile(dataset.shape[:2], (len(dataset), 1))),
        problems=concatenate_field("problems", lambda dataset: np.full(len(dataset), "")),
        validation_mask=np.arange(len(labels)) >= len(train_dataset),
    )


def get_validation_copy_mask(dataset: ImageDataset) -> np.ndarray:
    """Return True for each image outside the predefined validation set that has a copy in it."""
    if dataset.validation_mask is None:
        return np.zeros(len(dataset), bool)
    return np.asarray(np.isin(dataset.groups, dataset.groups[dataset.validation_mask]) & ~dataset.validation_mask)
