"""Read Parquet: Hugging Face's column of image files, a column of pixel lists, or a column for each pixel."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from kaggle_digits.data.dataset import ImageDataset, check_pixel_count
from kaggle_digits.data.io.file_index import MAX_FILE_COUNT, EmbeddedFileIndex
from kaggle_digits.data.io.file_source import FileSource, check_uncompressed_size
from kaggle_digits.data.readers.column_names import classify_named_columns, infer_shape_from_names, sort_pixel_columns
from kaggle_digits.data.readers.image_arrays import create_unlabeled_dataset, is_square_image
from kaggle_digits.data.readers.image_directory import ImageDirectory
from kaggle_digits.data.readers.labels import PLACEHOLDER_LABEL, encode_labels, parse_label_cells
from kaggle_digits.data.readers.table import Table
from kaggle_digits.errors import DigitsError
from kaggle_digits.utils.formatting import format_truncated_list

SIGNATURE = b"PAR1"
# Matches in train-00000-of-00002.parquet, which may have a hash after the count, and in train/0000.parquet.
SHARD_NUMBER_PATTERN = re.compile(r"(-\d+-of-\d+(-\w+)?|(?<=/)\d+)(?=\.\w+$)")
IMAGE_BYTES_FIELD = "bytes"
HUGGING_FACE_METADATA_KEY = b"huggingface"
IMAGE_FILES_PER_BATCH = 64


@dataclass(frozen=True)
class ParquetTable(Table):
    """A Parquet file, or all `shards` of a split, such as train-00000-of-00002.parquet and its successor."""

    FILE_NAME_PATTERN = re.compile(r"\.(parquet|pq)$", re.IGNORECASE)
    MISSING_LABELS_MESSAGE = "has no column of labels, such as one named label."

    shards: tuple[FileSource, ...] = ()

    @classmethod
    def is_format_of(cls, file: FileSource) -> bool:
        return file.has_signature(SIGNATURE)

    @classmethod
    def list_tables(cls, files: Sequence[FileSource]) -> list[Self]:
        shards_by_name = defaultdict(list)
        for file in sorted(files, key=str):
            shards_by_name[SHARD_NUMBER_PATTERN.sub("", "/".join(file.path_components))].append(file)
        return [cls(shards[0], shards=tuple(shards)) for shards in shards_by_name.values()]

    @classmethod
    def list_tables_in_file(cls, file: FileSource, siblings: Sequence[FileSource]) -> list[Self]:
        return [cls(file, shards=(file,))]

    def list_files(self) -> list[FileSource]:
        return list(self.shards)

    def resolve_content(self) -> Table | ImageDirectory:
        columns = _read_columns(self.file)
        if not columns.has_image_files:
            return self
        contents = self._read_image_files(columns.pixels[0])
        classes, labels = self._read_labels(columns)
        file_index = EmbeddedFileIndex.from_contents(self.file.path, contents)
        return ImageDirectory(
            file_index=file_index,
            names=file_index.names,
            ids=self._read_ids(columns, len(contents)),
            classes=classes,
            labels=labels,
            wrapper_directory="",
            unlabeled_files=[],
            image_counts_by_split={},
            selected_splits=[],
        )

    def read_dataset(self, cache_directory: Path | None) -> ImageDataset:
        columns = _read_columns(self.file)
        values = _convert_to_array(self._read_arrow_table(columns.pixels), self.file)
        if shape := infer_shape_from_names(columns.pixels):
            values = values.reshape(-1, *shape)
        dataset = create_unlabeled_dataset(values, self)
        classes, labels = self._read_labels(columns)
        return replace(dataset, ids=self._read_ids(columns, len(dataset)), classes=classes, labels=labels)

    def _read_arrow_table(self, column_names: list[str]) -> Any:
        """Return the columns `column_names` of all shards."""
        import pyarrow  # type: ignore[import-untyped]

        tables = []
        value_count = 0
        for shard in self.shards:
            with _open_parquet(shard) as parquet_file:
                value_count += sum(chunk.num_values for chunk in _list_column_chunks(parquet_file))
                check_pixel_count(value_count, self)
                tables.append(parquet_file.read(column_names))
                if not tables[-1].schema.equals(tables[0].schema):
                    raise DigitsError(f"{shard} does not have the columns of {self.file}.")
        return pyarrow.concat_tables(tables)

    def _read_image_files(self, column_name: str) -> dict[FileSource, bytes]:
        contents: dict[FileSource, bytes] = {}
        for shard in self.shards:
            byte_count = 0
            with _open_parquet(shard) as parquet_file:
                if len(contents) + parquet_file.metadata.num_rows > MAX_FILE_COUNT:
                    raise DigitsError(f"{self} contains more than the limit of {MAX_FILE_COUNT:,} image files.")
                batches = parquet_file.iter_batches(IMAGE_FILES_PER_BATCH, columns=[column_name])
                cells = (cell for batch in batches for cell in batch[column_name].to_pylist())
                for row_number, cell in enumerate(cells, 1):
                    content = cell[IMAGE_BYTES_FIELD] if isinstance(cell, dict) else cell
                    if content is None:
                        raise DigitsError(f"{shard}, row {row_number} has no image bytes in the column {column_name}.")
                    byte_count += len(content)
                    check_uncompressed_size(shard.path, byte_count)  # Repeated values are stored only once.
                    contents[FileSource(shard.path, f"row {row_number} of {shard.name}")] = content
        if not contents:
            raise DigitsError(f"{self} has no rows.")
        return contents

    def _read_labels(self, columns: "_Columns") -> tuple[tuple[str, ...], np.ndarray | None]:
        if columns.label is None:
            return (), None
        values = self._read_arrow_table([columns.label])[0].to_pylist()
        cells = ["" if value is None else str(value) for value in values]
        if not any(cells):
            return (), None
        names = parse_label_cells(cells, lambda index: f"{self}, row {index + 1}, column {columns.label}")
        if columns.class_names and set(names) != {PLACEHOLDER_LABEL}:
            name_by_index = {str(index): name for index, name in enumerate(columns.class_names)}
            names = [name_by_index.get(name, name) for name in names]
        return encode_labels(names)

    def _read_ids(self, columns: "_Columns", row_count: int) -> np.ndarray:
        if columns.id is None:
            return np.arange(1, row_count + 1)
        ids = np.array(self._read_arrow_table([columns.id])[0].to_pylist())
        return ids if ids.dtype.kind == "i" else ids.astype(str)


class _Columns(NamedTuple):
    """The names of a Parquet file's columns, by role."""

    pixels: list[str]  # One for each pixel, or a single column of lists or of image files.
    has_image_files: bool
    label: str | None
    id: str | None
    class_names: list[str]  # Hugging Face stores each label as an index into these.


@contextmanager
def _open_parquet(source: FileSource) -> Iterator[Any]:
    import pyarrow.parquet  # type: ignore[import-untyped]

    try:
        with source.open_binary() as file, pyarrow.parquet.ParquetFile(file) as parquet_file:
            byte_count = sum(chunk.total_uncompressed_size for chunk in _list_column_chunks(parquet_file))
            check_uncompressed_size(source.path, byte_count)
            yield parquet_file
    except (pyarrow.ArrowException, OSError) as error:
        raise DigitsError(f"{source} cannot be read as Parquet ({str(error).strip()}). Download it again.") from None


def _list_column_chunks(parquet_file: Any) -> list[Any]:
    row_groups = map(parquet_file.metadata.row_group, range(parquet_file.metadata.num_row_groups))
    return [row_group.column(index) for row_group in row_groups for index in range(row_group.num_columns)]


def _read_columns(source: FileSource) -> _Columns:
    with _open_parquet(source) as parquet_file:
        schema = parquet_file.schema_arrow
    names = schema.names
    roles = classify_named_columns(names, list(range(len(names))), source)
    image_columns = [field.name for field in schema if _is_image_file_type(field.type)]
    list_columns = [names[column] for column in roles.pixels if _is_list_type(schema.types[column])]
    pixel_names = image_columns or list_columns
    if len(pixel_names) > 1:
        raise DigitsError(f"{source} has several columns of images: {format_truncated_list(pixel_names)}. Keep one.")
    if not pixel_names:
        shape = infer_shape_from_names([names[column] for column in roles.pixels])
        if shape is None and not is_square_image(len(roles.pixels)):
            raise DigitsError(
                f"{source} has neither a column of images nor a column for each pixel of a square image. "
                f"Its columns are {format_truncated_list(names)}."
            )
        pixel_names = [names[column] for column in sort_pixel_columns(names, roles.pixels, shape[2] if shape else 1)]

    label_name = None if roles.label is None else names[roles.label]
    metadata = json.loads((schema.metadata or {}).get(HUGGING_FACE_METADATA_KEY, "{}"))
    class_names = metadata.get("info", {}).get("features", {}).get(label_name, {}).get("names", [])
    id_name = None if roles.id is None else names[roles.id]
    return _Columns(pixel_names, bool(image_columns), label_name, id_name, class_names)


def _is_image_file_type(data_type: Any) -> bool:
    from pyarrow import types

    if types.is_struct(data_type):
        return IMAGE_BYTES_FIELD in data_type.names
    return bool(types.is_binary(data_type) or types.is_large_binary(data_type))


def _is_list_type(data_type: Any) -> bool:
    from pyarrow import types

    return bool(types.is_list(data_type) or types.is_large_list(data_type) or types.is_fixed_size_list(data_type))


def _convert_to_array(table: Any, source: FileSource) -> np.ndarray:
    """Return the pixel columns of `table` as an array with one item for each row."""
    if not _is_list_type(table[0].type):
        return np.column_stack([column.to_numpy() for column in table.columns])
    values = table[0].combine_chunks()
    shape = [len(values)]
    while _is_list_type(values.type):
        lengths = values.value_lengths().unique().to_pylist()
        if len(lengths) != 1 or None in lengths:
            raise DigitsError(
                f"{source} has pixel lists of the lengths {format_truncated_list(lengths)}. Use one size."
            )
        shape += lengths
        values = values.flatten()
    return np.array(values.to_numpy(zero_copy_only=False)).reshape(shape)
