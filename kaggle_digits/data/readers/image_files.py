"""Decode and preprocess the files of an image directory: small files in batches, and the others in a thread pool."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import batched

import numpy as np

from kaggle_digits.data.cache_entries import ImageFilesEntry
from kaggle_digits.data.dataset import FINGERPRINT_DTYPE, compute_fingerprints
from kaggle_digits.data.io.batch_decoding import MAX_BATCH_SIZE, decode_batches
from kaggle_digits.data.io.image_decoding import (
    MAX_IMAGE_BYTES,
    DecodedImage,
    decode_image,
    suppress_pillow_warnings,
)
from kaggle_digits.data.preprocessing.preprocessor import Preprocessor
from kaggle_digits.data.readers.image_directory import ImageDirectory
from kaggle_digits.errors import DigitsError
from kaggle_digits.utils.formatting import format_truncated_list

THREAD_COUNT = min(8, os.cpu_count() or 1)
TASKS_PER_THREAD = 8
MAX_FILES_PER_TASK = 16
MAX_BATCHED_FILE_BYTES = 8192


def read_image_files(
    directory: ImageDirectory, preprocessor: Preprocessor, already_decoded: Mapping[int, DecodedImage]
) -> ImageFilesEntry:
    """Decode and preprocess all selected files of a directory.

    Args:
        directory: The files, in the order of the result.
        preprocessor: Applied to each image.
        already_decoded: Images that need no decoding, by their index in `directory.names`.

    Raises:
        DigitsError: If any file cannot be read. The message names the files.
    """
    image_count = len(directory.names)
    pixels = np.empty((image_count, *preprocessor.shape), np.uint8)
    source_sizes = np.zeros((image_count, 2), np.int32)
    source_fingerprints = np.empty(image_count, FINGERPRINT_DTYPE)
    problems = [""] * image_count

    def store_batch(indices: np.ndarray, batch: np.ndarray) -> None:
        source_sizes[indices] = batch.shape[1:3]
        source_fingerprints[indices] = compute_fingerprints(batch)
        unchanged_mask = preprocessor.get_unchanged_mask(batch)
        if unchanged_mask.any():
            pixels[indices[unchanged_mask]] = batch[unchanged_mask]
        for index, image in zip(indices[~unchanged_mask], batch[~unchanged_mask], strict=True):
            pixels[index], problems[index] = preprocessor.apply(image)

    def store_image(index: int, image: DecodedImage) -> None:
        source_sizes[index] = image.source_size
        source_fingerprints[index] = int.from_bytes(image.fingerprint, "little")
        pixels[index], problems[index] = preprocessor.apply(image.pixels)

    with suppress_pillow_warnings():
        for indices, batch in _decode_small_files(directory):
            store_batch(indices, batch)
    remaining_indices = np.flatnonzero(source_sizes[:, 0] == 0).tolist()
    decode_files(directory, remaining_indices, preprocessor.decode_size, store_image, already_decoded)
    return ImageFilesEntry(pixels, source_fingerprints, source_sizes, np.array(problems))


def decode_files(
    directory: ImageDirectory,
    indices: Sequence[int],
    decode_size: int,
    on_image: Callable[[int, DecodedImage], None],
    already_decoded: Mapping[int, DecodedImage],
) -> None:
    """Decode files individually, in a thread pool.

    Args:
        directory: The directory that contains the files.
        indices: The files' indices in `directory.names`.
        decode_size: Passed to `decode_image`.
        on_image: Called in a worker thread with each index and its image.
        already_decoded: Images that need no decoding, by index.

    Raises:
        DigitsError: After all files were tried, if any cannot be read. The message names the files.
    """
    file_index = directory.file_index
    errors_by_index: dict[int, str] = {}

    def run_task(task_indices: Sequence[int]) -> None:
        for index in task_indices:
            name = directory.names[index]
            try:
                if file_index.get_size(name) > MAX_IMAGE_BYTES:
                    raise DigitsError(f"is larger than the limit of {MAX_IMAGE_BYTES // 2**20} MB")
                on_image(index, already_decoded.get(index) or decode_image(read_file(name), decode_size))
            except DigitsError as error:
                errors_by_index[index] = f"{file_index.get_source(name)} {error}"
            except OSError:
                errors_by_index[index] = f"{file_index.get_source(name)} cannot be opened"

    files_per_task = min(MAX_FILES_PER_TASK, 1 + len(indices) // (TASKS_PER_THREAD * THREAD_COUNT))
    with suppress_pillow_warnings(), file_index.open_reader() as read_file, ThreadPoolExecutor(THREAD_COUNT) as pool:
        list(pool.map(run_task, batched(indices, files_per_task)))
    if errors_by_index:
        errors = [errors_by_index[index] for index in sorted(errors_by_index)]
        pronoun = "it" if len(errors) == 1 else "them"
        raise DigitsError(f"{format_truncated_list(errors)}. Replace or remove {pronoun}.")


def _decode_small_files(directory: ImageDirectory) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield the indices and pixels of the files that can be batched. `decode_files` reports the unreadable ones."""
    file_index = directory.file_index
    small_indices = np.flatnonzero([file_index.get_size(name) <= MAX_BATCHED_FILE_BYTES for name in directory.names])
    with file_index.open_reader() as read_file, suppress(OSError):
        for start in range(0, len(small_indices), MAX_BATCH_SIZE):
            chunk_indices = small_indices[start : start + MAX_BATCH_SIZE]
            contents = [read_file(directory.names[index]) for index in chunk_indices.tolist()]
            for content_indices, batch in decode_batches(contents):
                yield chunk_indices[content_indices], batch
