"""Create the two workspaces of the command benchmark.

Each has the runs `one` and `two`, a ledger, digit JPEGs in `files/`, and photos of digits in `photos/`.
"""

import json
import os
import shutil
import zipfile
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

import kaggle_digits as kd
from benchmarks.reader_inputs import create_reader_inputs
from kaggle_digits.config.loading import load_preset
from kaggle_digits.data.augmentation import preview_augmentation
from kaggle_digits.data.dataset import ImageDataset
from kaggle_digits.data.readers.pixel_csv import write_pixel_csv
from kaggle_digits.store.workspace import Workspace

RUN_NAMES = ("one", "two")
SMALL_FILES_PER_CLASS = 50
LARGE_RUN_COUNT = 500
LARGE_LEDGER_ENTRY_COUNT = 5000
LARGE_DATASET_COPY_COUNT = 10
AUGMENTATION_BATCHES_PER_COPY = 40


def create_workspaces(data_directory: Path, small_directory: Path, large_directory: Path) -> None:
    """Create both workspaces, and leave intermediate files in the parent of `small_directory`.

    Args:
        data_directory: Has digit-recognizer.zip and food-photos.zip.
        small_directory: Becomes the default practice competition.
        large_directory: Gets ten differently augmented copies of the real images, and many runs and ledger entries.
    """
    input_directory = small_directory.parent
    create_reader_inputs(data_directory, input_directory)
    dataset = Workspace(input_directory).load_dataset(input_directory / "train.csv")

    kd.practice_create(seed=0, workspace=large_directory)
    with zipfile.ZipFile(data_directory / "digit-recognizer.zip") as archive:
        archive.extractall(large_directory / "data")
    write_pixel_csv(large_directory / "data/train.csv", _create_augmented_copies(dataset))
    (input_directory / "digits").rename(large_directory / "files")
    _write_photos(dataset.pixels[:10, ..., 0], large_directory / "photos", width=4000)
    _train_runs(large_directory, epochs=0.1)

    kd.practice_create(seed=0, workspace=small_directory)
    shutil.copytree(large_directory / "files", small_directory / "files", ignore=_list_excess_files)
    _write_photos(dataset.pixels[:1, ..., 0], small_directory / "photos", width=1000)
    _train_runs(small_directory, epochs=8)
    kd.submit("one", workspace=small_directory)

    for directory in (small_directory, large_directory):
        kd.inspect(directory / "files", workspace=directory)  # Fills the cache.
    for index in range(LARGE_RUN_COUNT - len(RUN_NAMES)):
        shutil.copytree(large_directory / "runs/one", large_directory / f"runs/copy-{index}", copy_function=os.link)
    shutil.copytree(small_directory / "submissions", large_directory / "submissions")
    _replicate_ledger_entry(large_directory / "submissions/ledger.jsonl")


def _list_excess_files(_directory: str, names: list[str]) -> list[str]:
    return names[SMALL_FILES_PER_CLASS:]


def _create_augmented_copies(dataset: ImageDataset) -> ImageDataset:
    assert dataset.labels is not None
    augmentation = load_preset("fast").augment
    copies = np.tile(dataset.pixels, (LARGE_DATASET_COPY_COUNT, 1, 1, 1))
    batches = np.array_split(copies, AUGMENTATION_BATCHES_PER_COPY * LARGE_DATASET_COPY_COUNT)
    pixels = np.concatenate([preview_augmentation(batch, augmentation, seed) for seed, batch in enumerate(batches)])
    labels = np.tile(dataset.labels, LARGE_DATASET_COPY_COUNT)
    return ImageDataset(pixels, np.arange(len(pixels)), dataset.classes, labels)


def _write_photos(digits: np.ndarray, output_directory: Path, width: int) -> None:
    """Save each digit as dark ink on light paper, `width` pixels wide."""
    paper_brightness = 220
    output_directory.mkdir()
    for index, digit in enumerate(digits):
        page = ImageOps.expand(Image.fromarray(paper_brightness - digit // 3 * 2), (18, 10), paper_brightness)
        photo = page.resize((width, width * 3 // 4), Image.Resampling.BICUBIC).convert("RGB")
        photo.save(output_directory / f"{index}.jpg")


def _train_runs(workspace_directory: Path, epochs: float) -> None:
    for seed, name in enumerate(RUN_NAMES):
        kd.train("fast", name=name, seed=seed, settings={"epochs": epochs}, workspace=workspace_directory)


def _replicate_ledger_entry(ledger_path: Path) -> None:
    """Replace the ledger's only entry with many copies, each with its own reference and tag."""
    entry = json.loads(ledger_path.read_text())
    with ledger_path.open("w") as file:
        for index in range(LARGE_LEDGER_ENTRY_COUNT):
            run_name = f"copy-{index % LARGE_RUN_COUNT}"
            changes = {"ref": index + 1, "tag": f"{index:012x}-000000", "file": None, "run": run_name}
            file.write(json.dumps(entry | changes) + "\n")
