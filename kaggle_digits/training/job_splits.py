"""Keep a job's training, validation and test images apart."""

from dataclasses import replace

import numpy as np

from kaggle_digits.config.recipe import Recipe
from kaggle_digits.data.dataset import ImageDataset
from kaggle_digits.data.preprocessing.preprocessor import Preprocessor
from kaggle_digits.data.readers.discovery import DatasetSource
from kaggle_digits.data.splits import get_validation_copy_mask, has_single_holdout, join_splits
from kaggle_digits.errors import DigitsError
from kaggle_digits.store.workspace import Workspace
from kaggle_digits.training.options import TrainingOptions
from kaggle_digits.utils.formatting import format_truncated_list

# An encoding that blurs copies and look-alikes together gives this many matches, and may hide further copies.
MAX_INEXACT_COPY_FRACTION = 0.5


def can_use_validation_split(options: TrainingOptions, recipe: Recipe) -> bool:
    """Return whether a predefined validation split may replace the holdout: the user has requested no other split."""
    return options.split == "train" and has_single_holdout(recipe) and "holdout" not in options.settings


def add_validation_split(
    workspace: Workspace,
    source: DatasetSource,
    preprocessor: Preprocessor,
    dataset: ImageDataset,
    test_dataset: ImageDataset | None,
) -> tuple[ImageDataset, list[str]]:
    """Return `dataset` with the predefined validation split of `source`, and the messages about what was read.

    A validation split that has no labels, or that serves as the test set, is left out.

    Args:
        workspace: Its loader reads the split.
        source: The training split.
        preprocessor: That of `dataset`.
        dataset: The images of `source`.
        test_dataset: The images that the run predicts.
    """
    split = source.validation_split
    if split is None:
        return dataset, list(source.warnings)
    validation_dataset = workspace.loader.load_dataset(split.discover_source(), preprocessor)
    is_test_set = test_dataset is not None and validation_dataset.get_overlap_mask(test_dataset).all()
    if validation_dataset.labels is None or is_test_set:
        return dataset, list(source.warnings)

    if unknown_classes := [name for name in validation_dataset.classes if name not in dataset.classes]:
        raise DigitsError(
            f"{split.name} in {split.path} has classes that {split.train_name} lacks: "
            f"{format_truncated_list(unknown_classes)}. Give the classes the same names in both."
        )
    message = (
        f"{split.path} has a predefined split: training on {split.train_name} ({len(dataset):,} images), "
        f"and validating on {split.name} ({len(validation_dataset):,} images)."
    )
    _, *other_warnings = source.warnings  # The first says that the validation split is left out.
    return join_splits(dataset, validation_dataset, f"{split.name}/"), [message, *other_warnings]


def drop_test_images(
    workspace: Workspace, dataset: ImageDataset, test_dataset: ImageDataset | None, *, checks_content: bool
) -> ImageDataset:
    """Return `dataset` without the images of the workspace's test set and of `test_dataset`.

    Args:
        workspace: Holds the competition's test set, if there is one.
        dataset: The labeled images.
        test_dataset: The images that the run predicts.
        checks_content: Whether inexact copies are dropped too.

    Raises:
        DigitsError: If inexact copies are more than `MAX_INEXACT_COPY_FRACTION` of `dataset`.
    """
    # A dataset is equal only to itself, so one that is both the job's and the competition's is checked once.
    references = [reference for reference in dict.fromkeys([test_dataset, workspace.load_table("test")]) if reference]
    exact_mask = np.isin(dataset.fingerprints, workspace.load_test_fingerprints())
    for reference in references:
        exact_mask |= dataset.get_overlap_mask(reference)
    overlap_mask = exact_mask
    if checks_content:
        for reference in references:
            signatures = workspace.leak_checker.load_signatures(dataset)
            overlap_mask = workspace.leak_checker.add_copies(overlap_mask, signatures, reference)
    if (overlap_mask & ~exact_mask).mean() > MAX_INEXACT_COPY_FRACTION:
        raise DigitsError(
            f"The training images are a re-encoded copy of the test set: {overlap_mask.sum():,} of {len(dataset):,} "
            "match a test image, and the others may be copies that changed more. Train on another source."
        )
    return dataset.select(~overlap_mask) if overlap_mask.any() else dataset


def separate_copies(workspace: Workspace, dataset: ImageDataset) -> tuple[ImageDataset, list[str]]:
    """Return `dataset` such that no validation image has a copy among the training images, and any messages."""
    dataset = workspace.leak_checker.group_copies(dataset)
    if dataset.validation_mask is None:
        return dataset, []
    if not dataset.validation_mask.any():
        return replace(dataset, validation_mask=None), ["No validation image is left, so a holdout replaces them."]
    copy_mask = get_validation_copy_mask(dataset)
    if not copy_mask.any():
        return dataset, []
    if np.array_equal(copy_mask, ~dataset.validation_mask):
        message = "The validation set contains every training image, so a holdout replaces it."
        return replace(dataset.select(copy_mask), validation_mask=None), [message]
    message = f"Dropped {copy_mask.sum():,} training images that are also in the validation set."
    return dataset.select(~copy_mask), [message]
