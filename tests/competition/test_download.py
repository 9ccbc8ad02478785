"""`download`, through the command line and the real client against the fake server."""

from pathlib import Path

import pytest

from tests.support.submitting import assert_rejected


def truncate_archive(archive):
    return archive[: len(archive) // 2]


def flip_one_bit(archive):
    corrupt_archive = bytearray(archive)
    corrupt_archive[len(archive) // 2] ^= 1
    return bytes(corrupt_archive)


def replace_with_html(archive):
    return b"<html>"


@pytest.mark.parametrize("corrupt_archive", [truncate_archive, flip_one_bit, replace_with_html])
def test_a_corrupt_archive_leaves_no_files(cli_runner, fake_kaggle, corrupt_archive):
    valid_archive = fake_kaggle.archive
    fake_kaggle.archive = corrupt_archive(valid_archive)
    assert_rejected(cli_runner("download", "--json"), "corrupt")
    assert not list(cli_runner.directory.glob("data/*"))

    fake_kaggle.archive = valid_archive
    paths = cli_runner("download", "--json").json["files"]
    assert [Path(path).name for path in paths] == ["train.csv", "test.csv", "sample_submission.csv"]


def test_existing_files_are_not_replaced(cli_with_entry):
    data_directory = cli_with_entry.directory / "data"
    (data_directory / "test.csv").unlink()
    (data_directory / "train.csv").write_text("edited")
    assert cli_with_entry("download").exit_code == 0
    assert (data_directory / "train.csv").read_text() == "edited"
    assert_rejected(cli_with_entry("download", "--competition", "other", "--json"), "belongs to digit-recognizer")
