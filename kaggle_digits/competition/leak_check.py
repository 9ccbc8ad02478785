"""Check a run's training images against the workspace's test set."""

import math
from contextlib import suppress

import numpy as np

from kaggle_digits.data.dataset import ImageDataset
from kaggle_digits.data.leakage.signatures import Signatures
from kaggle_digits.data.preprocessing.datasets import preprocess_dataset
from kaggle_digits.data.preprocessing.matching import MismatchError
from kaggle_digits.errors import DigitsError
from kaggle_digits.inference.prediction import get_preprocessor, load_training_dataset
from kaggle_digits.store.run import Run
from kaggle_digits.store.schemas.signatures import SIGNATURES_FILE, RunSignatures
from kaggle_digits.store.workspace import Workspace


def count_test_overlap(workspace: Workspace, run: Run) -> int:
    """Return how many images that `run` trained or validated on are test images of `workspace`, or copies of them."""
    test_dataset = workspace.load_table("test")
    if test_dataset is None:
        raise workspace.create_missing_data_error("test.csv to check the run against")
    if run.parts:
        return max(count_test_overlap(workspace, part) for part in run.parts)

    overlap_mask = np.isin(run.arrays.fingerprints, workspace.load_test_fingerprints())
    if signatures := _load_run_signatures(workspace, run):
        for reference in _list_references(workspace, run, test_dataset):
            overlap_mask = workspace.leak_checker.add_copies(overlap_mask, signatures, reference)
    return int(overlap_mask.sum())


def reject_test_overlap(workspace: Workspace, run: Run) -> None:
    """Raise if `run` was trained or validated on any of `workspace`'s test images, or on a copy of one."""
    if overlap_count := count_test_overlap(workspace, run):
        raise DigitsError(
            f"The training data of {run.name} overlaps the test set in {overlap_count:,} images, a leak that would "
            "make its score meaningless. Train again in this workspace, where such images are dropped."
        )


def _list_references(workspace: Workspace, run: Run, test_dataset: ImageDataset) -> list[ImageDataset]:
    """Return `test_dataset`, and before it its images as `run` preprocesses them, if that may have removed detail."""
    if math.prod(run.record.shape) <= math.prod(test_dataset.shape):
        with suppress(MismatchError):  # The run's images are of another kind.
            preprocessed_dataset = preprocess_dataset(test_dataset, get_preprocessor(run), workspace.cache_directory)
            if preprocessed_dataset is not test_dataset:
                return [preprocessed_dataset, test_dataset]
    return [test_dataset]


def _load_run_signatures(workspace: Workspace, run: Run) -> Signatures | None:
    """Return the stored signatures. For a run of release 0.1.0 or 0.2.0, compute them if its images can be found."""
    path = run.directory / SIGNATURES_FILE
    if path.exists():
        return RunSignatures.read(path).signatures
    dataset = load_training_dataset(workspace, run)
    return workspace.leak_checker.load_signatures(dataset) if dataset else None
