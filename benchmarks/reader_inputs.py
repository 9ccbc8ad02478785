"""Create the large tables and the image directories that the reader and command benchmarks read."""

import zipfile
from pathlib import Path

import numpy as np
from PIL import Image

from kaggle_digits.store.workspace import Workspace

LONG_TABLE_COPY_COUNT = 10
DIGIT_JPEG_COUNT = 50_000
LARGE_PHOTO_INTERVAL = 15
LARGE_PHOTO_SIZE = (4000, 3000)


def create_reader_inputs(data_directory: Path, output_directory: Path) -> None:
    """Write `train.csv`, `long.csv`, `digits/`, `food/` and `large/`.

    Args:
        data_directory: Has digit-recognizer.zip and food-photos.zip.
        output_directory: Receives the inputs.
    """
    with zipfile.ZipFile(data_directory / "digit-recognizer.zip") as archive:
        table_path = Path(archive.extract("train.csv", output_directory))
    _write_long_table(table_path, output_directory / "long.csv")
    _write_digit_jpegs(table_path, output_directory / "digits")
    _write_food_photos(data_directory / "food-photos.zip", output_directory)


def _write_long_table(table_path: Path, output_path: Path) -> None:
    header, rows = table_path.read_bytes().split(b"\n", 1)
    with output_path.open("wb") as file:
        file.write(header + b"\n")
        for _ in range(LONG_TABLE_COPY_COUNT):
            file.write(rows)


def _write_digit_jpegs(table_path: Path, output_directory: Path) -> None:
    dataset = Workspace(table_path.parent).load_dataset(table_path)
    assert dataset.labels is not None
    for file_number in range(DIGIT_JPEG_COUNT):
        index = file_number % len(dataset)
        class_directory = output_directory / str(dataset.labels[index])
        class_directory.mkdir(parents=True, exist_ok=True)
        Image.fromarray(dataset.pixels[index, ..., 0]).save(class_directory / f"img_{file_number}.jpg")


def _write_food_photos(archive_path: Path, output_directory: Path) -> None:
    with zipfile.ZipFile(archive_path) as archive:
        names = [name for name in archive.namelist() if name.endswith(".jpg")]
        for index, name in enumerate(names):
            relative_path = Path(Path(name).parent.name, f"{index}.jpg")
            photo_path = output_directory / "food" / relative_path
            photo_path.parent.mkdir(parents=True, exist_ok=True)
            photo_path.write_bytes(archive.read(name))
            if index % LARGE_PHOTO_INTERVAL == 0:
                _write_large_photo(photo_path, output_directory / "large" / relative_path)


def _write_large_photo(photo_path: Path, output_path: Path) -> None:
    """Enlarge a photo, and add noise so that its file is as large as a camera's."""
    noise_tile = np.random.default_rng(0).integers(0, 12, (300, 400, 1), np.uint8)
    with Image.open(photo_path) as photo:
        pixels = np.asarray(photo.resize(LARGE_PHOTO_SIZE)).clip(0, 240) + np.tile(noise_tile, (10, 10, 1))
    output_path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(output_path, quality=90)
