"""Read the data of a binary array file, whose header is not trusted."""

import math
from typing import IO

import numpy as np

from kaggle_digits.data.dataset import check_pixel_count
from kaggle_digits.data.io.file_source import FileSource
from kaggle_digits.errors import DigitsError

READ_CHUNK_BYTES = 2**22


def read_array_data(file: IO[bytes], shape: tuple[int, ...], dtype: np.dtype, source: FileSource) -> np.ndarray:
    """Return the rest of a file as a flat array. Memory use follows the file's real size, and not `shape`.

    Args:
        file: Positioned after the header.
        shape: The shape that the header declares.
        dtype: The type that the header declares.
        source: Names the file in error messages.

    Raises:
        DigitsError: If `shape` exceeds the size limit, or does not match the file's size.
    """
    check_pixel_count(math.prod(shape), f"The header of {source} declares {shape[0]:,} items, which")
    expected_size = math.prod(shape) * dtype.itemsize
    content = bytearray()
    while len(content) <= expected_size and (chunk := file.read(READ_CHUNK_BYTES)):
        content += chunk
    if len(content) != expected_size:
        actual_size = "more" if len(content) > expected_size else f"only {len(content):,}, so it is truncated"
        raise DigitsError(
            f"The header of {source} declares {expected_size:,} bytes, but the file contains {actual_size}. "
            "Download it again."
        )
    return np.frombuffer(content, dtype)
