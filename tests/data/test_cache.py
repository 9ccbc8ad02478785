import errno
import os
import shutil

import pytest

from kaggle_digits.data import cache
from kaggle_digits.data.io.file_source import FileSource
from kaggle_digits.data.readers import image_files
from kaggle_digits.data.readers.pixel_csv import read_pixel_csv
from kaggle_digits.store.workspace import Workspace
from kaggle_digits.utils import files
from tests.support.image_files import save_class_directories, save_gray_images, save_image, summarize_gray_images
from tests.support.pixel_tables import format_csv


@pytest.fixture
def source(tmp_path, csv_rows):
    (tmp_path / "a.csv").write_text(format_csv(csv_rows))
    return FileSource(tmp_path / "a.csv")


@pytest.fixture
def cache_directory(tmp_path):
    return tmp_path / "cache"


def test_a_file_is_not_hashed_again_until_it_changes(source, cache_directory, csv_rows, monkeypatch):
    monkeypatch.setattr(cache, "TIMESTAMP_RESOLUTION_SECONDS", -1)
    original = read_pixel_csv(source, cache_directory)
    with monkeypatch.context() as patch:
        patch.delattr(FileSource, "compute_content_hash")
        assert read_pixel_csv(source, cache_directory).digest == original.digest
    source.path.write_text(format_csv(csv_rows[:-1]))
    assert len(read_pixel_csv(source, cache_directory)) == len(original) - 1


def test_a_pixel_csv_is_cached_by_content(tmp_path, source, cache_directory, small_dataset, csv_rows):
    read_pixel_csv(source, cache_directory)
    (entry_path,) = cache_directory.glob("*.npy")
    inode = entry_path.stat().st_ino
    copy = FileSource(shutil.copy(source.path, tmp_path / "b.csv"))
    assert read_pixel_csv(copy, cache_directory).digest == small_dataset.digest
    assert [path.stat().st_ino for path in cache_directory.glob("*.npy")] == [inode]

    csv_rows[1][1] = 9
    source.path.write_text(format_csv(csv_rows))
    assert read_pixel_csv(source, cache_directory).pixels[0, 0, 0, 0] == 9


def test_a_corrupt_entry_is_computed_again(source, cache_directory, small_dataset):
    read_pixel_csv(source, cache_directory)
    (entry_path,) = cache_directory.glob("*.npy")
    entry_path.write_bytes(entry_path.read_bytes()[:100])
    assert read_pixel_csv(source, cache_directory).digest == small_dataset.digest


def test_an_entry_of_another_schema_is_computed_again(source, cache_directory, small_dataset):
    read_pixel_csv(source, cache_directory)
    (entry_path,) = cache_directory.glob("*.npy")
    files.write_arrays(entry_path.with_suffix(".npz"), unknown_field=0)
    assert read_pixel_csv(source, cache_directory).digest == small_dataset.digest


def test_image_files_are_decoded_once_until_they_change(workspace, tmp_path, monkeypatch):
    directory = save_gray_images(tmp_path / "set", ["1.png", "2.png"])
    expected = summarize_gray_images(workspace.load_dataset(directory))
    entry_count = len(list(workspace.cache_directory.iterdir()))
    with monkeypatch.context() as patch:
        patch.delattr(image_files, "decode_image")
        assert summarize_gray_images(Workspace(workspace.root).load_dataset(directory)) == expected
    save_image(directory / "2.png", 99)
    assert summarize_gray_images(workspace.load_dataset(directory))[1] == (2, None, 99)
    assert len(list(workspace.cache_directory.iterdir())) == entry_count


@pytest.mark.parametrize("error_code", [errno.ENOSPC, errno.EROFS])
def test_reading_works_with_an_unwritable_cache(practice_workspace, tmp_path, small_dataset, monkeypatch, error_code):
    def raise_os_error(descriptor):
        raise OSError(error_code, os.strerror(error_code))

    workspace = Workspace(practice_workspace)
    shutil.rmtree(workspace.cache_directory, ignore_errors=True)
    monkeypatch.setattr(os, "fsync", raise_os_error)
    assert len(workspace.load_table("train")) == 800
    directory = save_class_directories(tmp_path / "set", small_dataset)
    assert workspace.load_dataset(directory).digest == small_dataset.digest
    assert not list(workspace.cache_directory.iterdir())
