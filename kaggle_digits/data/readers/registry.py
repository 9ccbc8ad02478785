"""The table formats, and the function that reads any of them."""

from pathlib import Path

from kaggle_digits.data.dataset import ImageDataset
from kaggle_digits.data.io.file_source import FileSource
from kaggle_digits.data.readers.csv_table import CsvTable
from kaggle_digits.data.readers.idx import IdxTable
from kaggle_digits.data.readers.numpy_arrays import NumpyTable
from kaggle_digits.data.readers.parquet import ParquetTable
from kaggle_digits.data.readers.table import Table

__all__ = ["TABLE_FORMATS", "Table", "detect_table_format", "read_table"]

# In the order in which a directory is searched.
TABLE_FORMATS: tuple[type[Table], ...] = (CsvTable, IdxTable, NumpyTable, ParquetTable)


def detect_table_format(file: FileSource) -> type[Table]:
    """Return the format of `file`. An unknown file is treated as a CSV, whose reader reports what else it is."""
    return next((table_format for table_format in TABLE_FORMATS if table_format.is_format_of(file)), CsvTable)


def read_table(table: Table, cache_directory: Path | None) -> ImageDataset:
    """Return the images of `table`, through the disk cache in `cache_directory` if there is one."""
    return table.read_dataset(cache_directory)
