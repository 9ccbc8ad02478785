"""Write and read pixel CSVs as rows of cells."""

from kaggle_digits.data.io.tables import find_table
from kaggle_digits.data.readers.pixel_csv import read_pixel_csv

PIXEL_NAMES = [f"pixel{index}" for index in range(784)]


def format_csv(rows, delimiter=",", line_end="\n"):
    """Join the cells of `rows`, without quoting them."""
    return "".join(delimiter.join(map(str, row)) + line_end for row in rows)


def write_and_read_csv(directory, content, name="table.csv"):
    """Write `content`, which is text or bytes, to a file in `directory`, and read it as a pixel CSV."""
    path = directory / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_pixel_csv(find_table(path, "train"))
