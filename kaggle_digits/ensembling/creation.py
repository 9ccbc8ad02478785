"""Create an ensemble run from finished runs."""

import shutil
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from pathlib import Path

import numpy as np

from kaggle_digits.ensembling.selection import (
    MIN_VALIDATION_COUNT,
    assign_folds,
    average_calibrated_probabilities,
    cross_fit_ensemble,
    select_weights,
)
from kaggle_digits.errors import DigitsError
from kaggle_digits.store import run_store
from kaggle_digits.store.run import Run
from kaggle_digits.store.schemas.run import EnsembleDetails, EnsemblePart, RunDescription
from kaggle_digits.store.workspace import Workspace

CROSS_FIT_FOLD_COUNT = 5
ENSEMBLE_PRESET = "ensemble"  # Also the stem of a generated name.
INHERITED_FIELDS = {"classes", "shape", "data", "test", "dropped_test_images"}  # From the first candidate's record.


def find_shared_validation_indices(candidates: Sequence[Run]) -> np.ndarray:
    """Return the indices of the images that are in the validation set of every run in `candidates`.

    Raises:
        DigitsError: If the runs differ in their training or test images, or share too few validation images.
    """
    first_run = candidates[0]
    for run in candidates:
        if run.record.data != first_run.record.data:
            raise DigitsError(
                f"{first_run.name} and {run.name} were trained on different data, so they share no validation set."
            )
        if run.record.test != first_run.record.test:
            raise DigitsError(f"{first_run.name} and {run.name} did not predict the same test images.")
        if not len(run.arrays.validation_indices):
            raise DigitsError(f"{run.name} has no validation predictions (holdout=0), so its weight cannot be fitted.")

    shared_indices = reduce(np.intersect1d, [run.arrays.validation_indices for run in candidates])
    distinct_count = len(np.unique(first_run.arrays.fingerprints[shared_indices]))
    if distinct_count < MIN_VALIDATION_COUNT:
        raise DigitsError(
            f"The runs share {distinct_count} validation images, but fitting weights requires {MIN_VALIDATION_COUNT}. "
            "Train them with a larger holdout, or with folds."
        )
    return shared_indices


def create_ensemble(workspace: Workspace, run_names: Sequence[str], name: str | None) -> Run:
    """Publish an ensemble. It contains copies of the runs that it uses, so the originals can be deleted.

    Args:
        workspace: The workspace that receives the ensemble.
        run_names: The names or paths of two or more candidate runs.
        name: The ensemble's name, or None to generate one.
    """
    candidates = run_store.find_runs(workspace.runs_directory, run_names, "An ensemble")
    run_store.resolve_run_name(workspace.runs_directory, name, ENSEMBLE_PRESET)  # Rejects the name before any fitting.
    first_run = candidates[0]

    shared_indices = find_shared_validation_indices(candidates)
    member_probabilities = [_get_validation_probabilities(run, shared_indices) for run in candidates]
    labels = first_run.arrays.labels[shared_indices]
    weights, temperatures = select_weights(member_probabilities, labels)
    parts_by_run = {
        run: EnsemblePart(run=run.name, weight=weights[index], temperature=temperatures[index], folder=f"parts/{index}")
        for index, run in enumerate(candidates)
        if weights[index] > 0
    }
    parts = list(parts_by_run.values())

    folds = assign_folds(first_run.arrays.fingerprints[shared_indices], CROSS_FIT_FOLD_COUNT)
    arrays = replace(
        first_run.arrays,
        validation_indices=shared_indices,
        validation_probabilities=cross_fit_ensemble(member_probabilities, labels, folds),
    )
    description = RunDescription(preset=ENSEMBLE_PRESET, **first_run.record.model_dump(include=INHERITED_FIELDS))
    details = EnsembleDetails(parts=parts, candidates=[run.name for run in candidates])
    with run_store.reserve_run_directory(workspace.runs_directory, name, ENSEMBLE_PRESET) as partial_directory:
        template = None
        if first_run.record.test and arrays.test_ids is not None:
            test_probabilities = [np.asarray(run.arrays.test_probabilities) for run in parts_by_run]
            test_ids = _resolve_test_ids(workspace, candidates)
            template = workspace.load_matching_template(first_run.record.test, test_ids)
            arrays = replace(
                arrays, test_ids=test_ids, test_probabilities=combine_part_probabilities(parts, test_probabilities)
            )

        for run, part in parts_by_run.items():
            _copy_without_members(run.directory, partial_directory / part.folder)
        return run_store.publish_run(partial_directory, description, details, arrays, template)


def combine_part_probabilities(parts: Sequence[EnsemblePart], part_probabilities: Sequence[np.ndarray]) -> np.ndarray:
    """Return an ensemble's probabilities.

    Args:
        parts: The ensemble's parts, with their weights and temperatures.
        part_probabilities: One array of shape (image_count, class_count) for each part.
    """
    weights = [part.weight for part in parts]
    temperatures = [part.temperature for part in parts]
    return average_calibrated_probabilities(part_probabilities, weights, temperatures)


def _resolve_test_ids(workspace: Workspace, candidates: Sequence[Run]) -> np.ndarray:
    """Return the ids of the images that all `candidates` predicted. The workspace's test set has the current ones."""
    first_run = candidates[0]
    test_dataset = workspace.load_table("test")
    if test_dataset and test_dataset.digest == first_run.record.test:
        return test_dataset.ids
    test_ids = np.asarray(first_run.arrays.test_ids)
    for run in candidates:
        if not np.array_equal(np.asarray(run.arrays.test_ids), test_ids):
            raise DigitsError(
                f"{first_run.name} and {run.name} predicted the same test images under different ids. "
                "Train one of them again, with the other's --test."
            )
    return test_ids


def _get_validation_probabilities(run: Run, image_indices: np.ndarray) -> np.ndarray:
    arrays = run.arrays
    return np.asarray(arrays.validation_probabilities[np.searchsorted(arrays.validation_indices, image_indices)])


def _copy_without_members(source: Path, destination: Path) -> None:
    """Copy a run without `members/`. `shutil.copytree` would hide the cause of a failure, and copy read-only modes."""
    destination.mkdir(parents=True)
    for path in source.iterdir():
        if path.is_file():
            shutil.copyfile(path, destination / path.name)
        elif path.name != "members":
            _copy_without_members(path, destination / path.name)
