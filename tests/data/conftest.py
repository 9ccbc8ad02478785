import shutil
from pathlib import Path

import pytest

from kaggle_digits.store.workspace import Workspace
from tests.support.pixel_tables import PIXEL_NAMES


@pytest.fixture
def workspace(tmp_path):
    """An empty workspace whose path has spaces and a non-ASCII character."""
    return Workspace(tmp_path / "mon espace à moi")


@pytest.fixture
def small_dataset(digits):
    """40 labeled digits, four of each class."""
    return digits.select(slice(None, None, 25))


@pytest.fixture
def csv_rows(small_dataset):
    """The cells of `small_dataset` in the layout of Kaggle's train.csv, with the header."""
    images = small_dataset.pixels.reshape(len(small_dataset), -1).tolist()
    data_rows = [[label, *image] for label, image in zip(small_dataset.labels.tolist(), images, strict=True)]
    return [["label", *PIXEL_NAMES], *data_rows]


@pytest.fixture(params=["directory", "zip"])
def package_directory(request):
    """A function that returns a directory as it is in one run of the test, and as a zip in the other."""
    if request.param == "directory":
        return lambda directory: directory
    return lambda directory: Path(shutil.make_archive(directory, "zip", directory))
