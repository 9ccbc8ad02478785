import io
import json
import os
import shutil
import zipfile

import pytest
from hypothesis import settings

import kaggle_digits as kd
from kaggle_digits.competition.practice.local_competition import get_bundled_digits_path
from kaggle_digits.data.io.file_source import FileSource
from kaggle_digits.data.readers.pixel_csv import read_pixel_csv, write_pixel_csv
from tests.support.cli_runner import CliRunner
from tests.support.fake_kaggle import FakeKaggleServer
from tests.support.training import train_tiny_run

settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def isolate_network(tmp_path_factory):
    """Replace HOME, and route whatever this process might send to a fake server."""
    with FakeKaggleServer(b"", {}) as server, pytest.MonkeyPatch.context() as patch:
        isolated_environ = server.create_environ(tmp_path_factory.mktemp("home"))
        for name in set(os.environ) - set(isolated_environ):
            patch.delenv(name)
        for name, value in isolated_environ.items():
            patch.setenv(name, value)
        yield


@pytest.fixture(scope="session")
def digits():
    """A thousand real digits, a hundred of each."""
    dataset = read_pixel_csv(FileSource(get_bundled_digits_path()))
    return dataset.select(slice(None, None, 5))


@pytest.fixture(scope="session")
def practice_workspace_template(tmp_path_factory, digits):
    workspace = tmp_path_factory.mktemp("practice")
    write_pixel_csv(workspace / "digits.csv", digits)
    kd.practice_create(workspace / "digits.csv", seed=0, workspace=workspace)
    return workspace


@pytest.fixture
def practice_workspace(practice_workspace_template, tmp_path):
    """A practice workspace with 800 training and 200 test images."""
    return shutil.copytree(practice_workspace_template, tmp_path / "practice")


@pytest.fixture(scope="session")
def trained_workspace_template(practice_workspace_template, tmp_path_factory):
    workspace = shutil.copytree(practice_workspace_template, tmp_path_factory.mktemp("trained") / "workspace")
    train_tiny_run(workspace, "one")
    train_tiny_run(workspace, "two", {"snapshots": 2, "tta": True}, seed=1)
    train_tiny_run(workspace, "weak", {"epochs": 0.1, "muon_rate": 1e-5})
    return workspace


@pytest.fixture
def trained_workspace(trained_workspace_template, tmp_path):
    """The practice workspace with the runs one, two and weak."""
    return shutil.copytree(trained_workspace_template, tmp_path / "trained")


@pytest.fixture
def fake_kaggle(practice_workspace_template):
    """A fake server that serves the practice data as Digit Recognizer."""
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as zip_file:
        for path in (practice_workspace_template / "data").iterdir():
            zip_file.write(path, path.name)
    true_labels = json.loads((practice_workspace_template / "practice" / "solution.json").read_text())["labels"]
    with FakeKaggleServer(archive.getvalue(), true_labels) as server:
        yield server


@pytest.fixture
def cli_runner(fake_kaggle, tmp_path):
    """A command-line runner in an empty workspace, signed in to the fake server."""
    for name in ("home", "workspace"):
        (tmp_path / name).mkdir()
    return CliRunner(
        tmp_path / "workspace", fake_kaggle.create_environ(tmp_path / "home") | {"KAGGLE_DIGITS_TIMEOUT": "1.5"}
    )
