"""Load any source as a preprocessed `ImageDataset`."""

import math
from dataclasses import astuple, replace
from pathlib import Path

import numpy as np

from kaggle_digits.data.cache import load_or_compute
from kaggle_digits.data.cache_entries import ImageFilesEntry, PreprocessorEntry
from kaggle_digits.data.dataset import ImageDataset, check_pixel_count
from kaggle_digits.data.io.image_decoding import MIN_DECODE_SIZE, DecodedImage
from kaggle_digits.data.preprocessing.datasets import match_dataset_tone, preprocess_dataset
from kaggle_digits.data.preprocessing.preprocessor import Preprocessor
from kaggle_digits.data.preprocessing.sampling import get_sample_indices, sample_pixels
from kaggle_digits.data.preprocessing.selection import choose_for_image_files, choose_for_table
from kaggle_digits.data.preprocessing.tone import Tone
from kaggle_digits.data.readers.discovery import DatasetSource, discover_source
from kaggle_digits.data.readers.image_directory import ImageDirectory
from kaggle_digits.data.readers.image_files import decode_files, read_image_files
from kaggle_digits.data.readers.registry import Table, read_table


class DatasetLoader:
    """Loads datasets, and reads each table (a pixel CSV or an IDX file) at most once.

    Args:
        cache_directory: The directory of the disk cache. None disables it.
    """

    def __init__(self, cache_directory: Path | None = None) -> None:
        self.cache_directory = cache_directory
        self._tables: dict[Table, ImageDataset] = {}
        # The images that `choose_preprocessor` decoded, by the directory's cache key and the decode size.
        self._decoded_samples: dict[tuple[str, int], dict[int, DecodedImage]] = {}

    discover_source = staticmethod(discover_source)

    def load_dataset(self, source: DatasetSource, preprocessor: Preprocessor | None = None) -> ImageDataset:
        """Return the images of a source.

        Args:
            source: A result of `discover_source`.
            preprocessor: Without one, a table stays as it is, and image files get that of `choose_preprocessor`.

        Raises:
            DigitsError: If the images cannot be read, or cannot be brought to the form of `preprocessor`.
        """
        if isinstance(source.content, ImageDirectory):
            preprocessor = preprocessor or self.choose_preprocessor(source)
            dataset = self._load_image_directory(source.content, replace(preprocessor, tone=None))
            return match_dataset_tone(dataset, preprocessor.tone)
        dataset = self._load_table(source.content)
        if preprocessor is None:
            return dataset
        return preprocess_dataset(dataset, preprocessor, self.cache_directory)

    def choose_preprocessor(self, source: DatasetSource, kind: str = "auto", size: int = 0) -> Preprocessor:
        """Choose a preprocessor from a sample of the images.

        Args:
            source: A result of `discover_source`.
            kind: `digits`, `resize`, or `auto` to infer it.
            size: The output height and width, or 0 to infer them.
        """
        if not isinstance(source.content, ImageDirectory):
            return choose_for_table(sample_pixels(self._load_table(source.content).pixels), kind, size)
        directory = source.content

        def compute_entry() -> PreprocessorEntry:
            sample = self._decode_sample(directory, max(MIN_DECODE_SIZE, size))
            preprocessor = choose_for_image_files(sample, directory.classes, kind, size)
            tone = np.array(astuple(preprocessor.tone)) if preprocessor.tone else None
            return PreprocessorEntry(np.array(preprocessor.kind), np.array(preprocessor.shape), tone)

        entry = load_or_compute(
            PreprocessorEntry,
            compute_entry,
            self.cache_directory,
            key=(directory.cache_key, directory.classes),
            slot=(directory.location, kind, size),
        )
        preprocessor = Preprocessor(str(entry.kind), tuple(entry.shape.tolist()))
        if entry.tone is None:
            return preprocessor
        background, foreground, has_fixed_scale = entry.tone.tolist()
        return replace(preprocessor, tone=Tone(background, foreground, bool(has_fixed_scale)))

    def _decode_sample(self, directory: ImageDirectory, decode_size: int) -> list[DecodedImage]:
        indices = get_sample_indices(len(directory.names))
        images_by_index: dict[int, DecodedImage] = {}
        decode_files(directory, indices, decode_size, on_image=images_by_index.__setitem__, already_decoded={})
        self._decoded_samples[directory.cache_key, decode_size] = images_by_index
        return [images_by_index[index] for index in indices]

    def _load_image_directory(self, directory: ImageDirectory, preprocessor: Preprocessor) -> ImageDataset:
        pixel_count = len(directory.names) * math.prod(preprocessor.shape)
        check_pixel_count(pixel_count, f"{directory.file_index.path}, preprocessed {preprocessor},")
        already_decoded = self._decoded_samples.pop((directory.cache_key, preprocessor.decode_size), {})
        entry = load_or_compute(
            ImageFilesEntry,
            lambda: read_image_files(directory, preprocessor, already_decoded),
            self.cache_directory,
            key=directory.cache_key,
            slot=(directory.location, preprocessor),
        )
        return ImageDataset(
            pixels=entry.pixels,
            ids=directory.ids,
            classes=directory.classes,
            labels=directory.labels,
            source_fingerprints=entry.source_fingerprints,
            source_sizes=entry.source_sizes,
            problems=entry.problems,
        )

    def _load_table(self, table: Table) -> ImageDataset:
        if table not in self._tables:
            self._tables[table] = read_table(table, self.cache_directory)
        return self._tables[table]
