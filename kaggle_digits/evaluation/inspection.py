"""Summary statistics of a dataset."""

from pathlib import Path
from typing import TypedDict

import numpy as np

from kaggle_digits.data.dataset import ImageDataset, get_size_range
from kaggle_digits.data.leakage.checker import LeakChecker


class ImageProblem(TypedDict):
    """Why an image shows no single digit."""

    id: int | str
    problem: str


class DatasetSummary(TypedDict):
    count: int
    shape: list[int]
    classes: dict[str, int]  # Each class's image count.
    shares: dict[str, float]  # Each class's fraction of the images.
    sizes: dict[str, list[int]]  # The height and width of the smallest, median and largest source image.
    duplicates: int
    conflicting: list[int | str]  # The ids of copies with different labels.
    in_test_set: int | None
    problems: list[ImageProblem]


def summarize_dataset(
    dataset: ImageDataset, test_dataset: ImageDataset | None, cache_directory: Path | None = None
) -> DatasetSummary:
    """Count the classes, the duplicates, the conflicting labels and the overlap with the test set.

    Args:
        dataset: Labelled or unlabelled images.
        test_dataset: The competition's test images, if the workspace has them.
        cache_directory: The directory of the disk cache. None disables it.
    """
    leak_checker = LeakChecker(cache_directory)
    labels = np.zeros(len(dataset), int) if dataset.labels is None else dataset.labels
    class_counts = np.bincount(labels, minlength=len(dataset.classes))
    counts_by_class = {name: int(class_counts[index]) for index, name in enumerate(dataset.classes)}

    # Copies form a group, whose labels conflict if any differs from that of its first image.
    _, first_indices, groups = np.unique(
        leak_checker.group_copies(dataset).groups, return_index=True, return_inverse=True
    )
    conflicting_groups = groups[labels != labels[first_indices][groups]]

    return DatasetSummary(
        count=len(dataset),
        shape=list(dataset.shape),
        classes=counts_by_class,
        shares={name: count / len(dataset) for name, count in counts_by_class.items()},
        sizes=get_size_range(dataset),
        duplicates=len(dataset) - len(first_indices),
        conflicting=dataset.ids[np.isin(groups, conflicting_groups)].tolist(),
        in_test_set=int(leak_checker.get_overlap_mask(dataset, test_dataset).sum()) if test_dataset else None,
        problems=[
            ImageProblem(id=dataset.ids[index].item(), problem=problem)
            for index, problem in dataset.get_problems_by_index().items()
        ],
    )
