"""Read and write pixel CSVs, which have a row for each image and a column for each pixel."""

from collections import defaultdict
from contextlib import closing
from itertools import islice
from pathlib import Path

import numpy as np

from kaggle_digits.data.cache import get_content_hash, load_or_compute
from kaggle_digits.data.cache_entries import PixelCsvEntry
from kaggle_digits.data.dataset import ImageDataset, check_pixel_count
from kaggle_digits.data.io.cells import normalize_integer
from kaggle_digits.data.io.file_source import FileSource
from kaggle_digits.data.readers.csv_chunks import parse_chunk
from kaggle_digits.data.readers.csv_lines import parse_number, quote_cell
from kaggle_digits.data.readers.csv_schema import CsvSchema, infer_schema
from kaggle_digits.data.readers.labels import decode_one_hot, encode_labels, parse_label_cells
from kaggle_digits.data.readers.pixel_scale import MAX_PIXEL, rescale_pixels
from kaggle_digits.utils import files

CELLS_PER_CHUNK = 2**17
MAX_INTEGER_ID_LENGTH = 18  # Any integer of this many digits fits in `int64`.


def read_pixel_csv(source: FileSource, cache_directory: Path | None = None) -> ImageDataset:
    """Read a pixel CSV.

    Args:
        source: The file.
        cache_directory: The directory of the disk cache, whose key is the file's content. None disables it.

    Raises:
        DigitsError: If the file is not a valid pixel CSV. The message gives the line and column of an invalid cell.
    """
    if cache_directory is None:
        return _parse_file(source)

    def compute_entry() -> PixelCsvEntry:
        dataset = _parse_file(source)
        return PixelCsvEntry(dataset.pixels, dataset.ids, np.array(dataset.classes, str), dataset.labels)

    content_hash = get_content_hash(source, cache_directory)
    entry = load_or_compute(PixelCsvEntry, compute_entry, cache_directory, key=content_hash)
    return ImageDataset(entry.pixels, entry.ids, tuple(entry.classes.tolist()), entry.labels)


def write_pixel_csv(path: Path, dataset: ImageDataset) -> None:
    """Write `dataset` to `path` in Kaggle's layout: a header, the label column if there are labels, then the pixels."""
    column_names = _list_pixel_names(dataset.shape)
    flat_images = dataset.pixels.reshape(len(dataset), len(column_names))
    if dataset.labels is not None:
        column_names.insert(0, "label")
    label_cells = [f"{quote_cell(name)},".encode() for name in dataset.classes]
    pixel_cells = np.array([f"{value}," for value in range(256)], "S4")  # Padded with null bytes.
    with files.atomic_write(path) as file:
        file.write(",".join(column_names).encode() + b"\n")
        for index, image in enumerate(flat_images):
            label_cell = b"" if dataset.labels is None else label_cells[dataset.labels[index]]
            pixel_text = pixel_cells[image].tobytes().translate(None, b"\0").removesuffix(b",")
            file.write(label_cell + pixel_text + b"\n")


def _list_pixel_names(shape: tuple[int, ...]) -> list[str]:
    """Return Kaggle's names for square grayscale images, and otherwise coordinates, which give a reader the shape."""
    height, width, channel_count = shape
    if height == width and channel_count == 1:
        return [f"pixel{index}" for index in range(height * width)]
    channel_suffixes = [""] if channel_count == 1 else list("rgb")
    return [f"{row + 1}x{column + 1}{channel_suffixes[channel]}" for row, column, channel in np.ndindex(shape)]


class _PixelAccumulator:
    """Collects the chunks' values, whose scale is known only after the last one: as `uint8` for as long as they fit."""

    def __init__(self) -> None:
        self._buffer = bytearray()  # Grows in place. Concatenating a list of chunks would need twice the memory.
        self._dtype: type[np.generic] = np.uint8

    def append_values(self, values: np.ndarray) -> None:
        if self._dtype == np.uint8 and not _fits_in_uint8(values):
            self._buffer = bytearray(self.get_values().astype(np.float32).data)
            self._dtype = np.float32
        self._buffer += values.astype(self._dtype, order="C").data

    def get_values(self) -> np.ndarray:
        """Return the flat array of all values."""
        return np.frombuffer(self._buffer, self._dtype)


def _fits_in_uint8(values: np.ndarray) -> bool:
    is_in_range = 0 <= values.min() <= values.max() <= MAX_PIXEL
    return bool(is_in_range and (values.dtype.kind != "f" or (values == values.round()).all()))


def _parse_file(source: FileSource) -> ImageDataset:
    schema = infer_schema(source)
    lines_per_chunk = max(1, CELLS_PER_CHUNK // schema.column_count)
    accumulator = _PixelAccumulator()
    line_numbers: list[int] = []
    cells_by_column: dict[int, list[str]] = defaultdict(list)
    with closing(schema.dialect.read_lines(source)) as numbered_lines:
        data_lines = islice(numbered_lines, schema.skipped_line_count, None)
        while lines := list(islice(data_lines, lines_per_chunk)):
            line_numbers += [line_number for line_number, _ in lines]
            check_pixel_count(len(line_numbers) * len(schema.pixel_columns), source)
            chunk = parse_chunk(lines, schema, source)
            accumulator.append_values(chunk.pixel_values)
            for column, cells in chunk.other_cells.items():
                cells_by_column[column] += cells

    def describe_pixel(image_index: int, pixel_index: int) -> str:
        return f"line {line_numbers[image_index]}, {schema.describe_column(schema.pixel_columns[pixel_index])}"

    values = accumulator.get_values().reshape(len(line_numbers), -1)
    pixels = rescale_pixels(values, source, describe_pixel).reshape(-1, *schema.shape)
    ids = _infer_ids(cells_by_column, schema, len(pixels))
    names = _parse_class_names(cells_by_column, schema, line_numbers, source)
    return ImageDataset(pixels, ids, *encode_labels(names)) if names else ImageDataset(pixels, ids)


def _infer_ids(cells_by_column: dict[int, list[str]], schema: CsvSchema, row_count: int) -> np.ndarray:
    """Return the id column, or else the row numbers from 1."""
    if schema.id_column is not None:
        return _parse_ids(cells_by_column[schema.id_column])
    row_numbers = np.arange(1, row_count + 1)
    has_index_column = 0 in cells_by_column and 0 not in (schema.label_column, *schema.class_by_one_hot_column)
    if has_index_column:
        # The saved index of a shuffled table, counted from 0 or 1, gives each row's original number.
        saved_index = _parse_ids(cells_by_column[0])
        if saved_index.dtype.kind == "i":
            for offset in (0, 1):
                if np.array_equal(np.sort(saved_index + offset), row_numbers):
                    return np.asarray(saved_index + offset)
    return row_numbers


def _parse_ids(cells: list[str]) -> np.ndarray:
    """Return `int64` ids if all cells are integers, and otherwise strings."""
    integers = [normalize_integer(cell) for cell in cells]
    if all(integer and len(integer) <= MAX_INTEGER_ID_LENGTH for integer in integers):
        return np.array(integers).astype(np.int64)
    return np.array(cells)


def _parse_class_names(
    cells_by_column: dict[int, list[str]], schema: CsvSchema, line_numbers: list[int], source: FileSource
) -> list[str]:
    """Return each row's class name, or an empty list if the file has no labels."""

    def describe_row(index: int) -> str:
        return f"{source}, line {line_numbers[index]}"

    if schema.class_by_one_hot_column:
        columns = [list(map(parse_number, cells_by_column[column])) for column in schema.class_by_one_hot_column]
        classes = list(schema.class_by_one_hot_column.values())
        return [classes[index] for index in decode_one_hot(np.array(columns, float).T, describe_row)]
    column = schema.label_column
    if column is None or not any(cells_by_column[column]):
        return []
    return parse_label_cells(
        cells_by_column[column], lambda index: f"{describe_row(index)}, {schema.describe_column(column)}"
    )
