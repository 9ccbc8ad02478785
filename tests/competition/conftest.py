import shutil

import pytest

from tests.support.practice import write_entry


@pytest.fixture
def cli_with_entry(cli_runner, practice_workspace_template):
    """The CLI runner, in a workspace with the data and an entry.csv that has one wrong label of 200."""
    shutil.copytree(practice_workspace_template / "data", cli_runner.directory / "data")
    write_entry(practice_workspace_template, cli_runner.directory / "entry.csv", public_error_count=1)
    return cli_runner


@pytest.fixture
def connected_server(fake_kaggle, monkeypatch, tmp_path):
    """The fake server, with this process signed in to it."""
    for name, value in fake_kaggle.create_environ(tmp_path).items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("KAGGLE_DIGITS_TIMEOUT", "4")
    fake_kaggle.polls_before_score = 0
    return fake_kaggle


@pytest.fixture
def kaggle_workspace(trained_workspace):
    """The trained workspace, bound to Digit Recognizer instead of a practice competition."""
    (trained_workspace / "workspace.json").unlink()
    shutil.rmtree(trained_workspace / "practice")
    return trained_workspace
