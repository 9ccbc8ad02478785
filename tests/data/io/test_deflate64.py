import struct
import zlib

import inflate64
import numpy as np
import pytest

from kaggle_digits import DigitsError
from kaggle_digits.data.io.file_source import FileSource, open_zip
from tests.support.pixel_tables import format_csv

# The repeat is 40,000 bytes back, beyond the window of plain Deflate.
CONTENT = np.random.default_rng(0).bytes(40_000) * 2 + bytes(300_000)


def write_deflate64_zip(path, name, content, declared_content=None):
    """Write a zip with one member. Its header has the size and CRC of `declared_content`, by default `content`."""
    declared_content = declared_content or content
    deflater = inflate64.Deflater()
    data = deflater.deflate(content) + deflater.flush()
    sizes = (zlib.crc32(declared_content), len(data), len(declared_content), len(name), 0)
    fields = struct.pack("<5H3I2H", 21, 0, 9, 0, 33, *sizes)
    member = b"PK\3\4" + fields + name.encode() + data
    directory = b"PK\1\2\x15\0" + fields + bytes(14) + name.encode()
    path.write_bytes(member + directory + b"PK\5\6" + struct.pack("<4H2IH", 0, 0, 1, 1, len(directory), len(member), 0))
    return path


def test_a_table_is_read_from_a_deflate64_zip(workspace, tmp_path, small_dataset, csv_rows):
    path = write_deflate64_zip(tmp_path / "data.zip", "train.csv", format_csv(csv_rows).encode())
    assert workspace.load_dataset(path).digest == small_dataset.digest


def test_a_member_is_extracted_and_seekable(tmp_path):
    with open_zip(write_deflate64_zip(tmp_path / "data.zip", "member", CONTENT)) as archive:
        archive.extractall(tmp_path)
        with archive.open("member") as file:
            for position in (70_000, 5):
                file.seek(position)
                assert file.read(100) == CONTENT[position : position + 100]
    assert (tmp_path / "member").read_bytes() == CONTENT


@pytest.mark.parametrize("declared_content", [CONTENT[::-1], CONTENT[:10], CONTENT * 2], ids=["crc", "long", "short"])
def test_a_member_that_contradicts_its_header_is_rejected(tmp_path, declared_content):
    source = FileSource(write_deflate64_zip(tmp_path / "data.zip", "member", CONTENT, declared_content), "member")
    with pytest.raises(DigitsError, match="corrupt archive"), source.open_binary() as file:
        file.read()
