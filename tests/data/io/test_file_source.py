import gzip
import zipfile

import pytest

from kaggle_digits import DigitsError
from kaggle_digits.data.io.tables import find_table
from kaggle_digits.data.readers.pixel_csv import read_pixel_csv
from tests.support.pixel_tables import format_csv, write_and_read_csv


def test_a_gzip_is_decompressed(tmp_path, small_dataset, csv_rows):
    content = gzip.compress(format_csv(csv_rows).encode())
    assert write_and_read_csv(tmp_path, content, "table.csv.gz").digest == small_dataset.digest


def test_a_table_is_found_in_a_zip_by_its_stem(tmp_path, small_dataset, csv_rows):
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        archive.writestr("x/test.csv", "")
        archive.writestr("x/train.csv", format_csv(csv_rows))
        archive.writestr("__MACOSX/x/._train.csv", "\0")
    assert read_pixel_csv(find_table(tmp_path / "all.zip", "train")).digest == small_dataset.digest


def test_a_truncated_gzip_is_rejected(tmp_path, csv_rows):
    content = gzip.compress(format_csv(csv_rows).encode())
    with pytest.raises(DigitsError, match="corrupt archive"):
        write_and_read_csv(tmp_path, content[:-200], "table.csv.gz")


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [
        ("<!DOCTYPE html><html>Sign in", "login page"),
        ("version https://git-lfs.github.com/spec/v1\noid sha256:0\n", "Git LFS pointer"),
        ("label,pixel0".encode("utf-16"), "not UTF-8"),
    ],
    ids=["html", "git-lfs", "utf-16"],
)
def test_a_file_that_is_not_csv_is_identified(tmp_path, content, expected_message):
    with pytest.raises(DigitsError, match=expected_message):
        write_and_read_csv(tmp_path, content)
