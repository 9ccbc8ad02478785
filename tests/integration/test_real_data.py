"""Validation and the Makefile's targets, on the competition's own 42,000 training and 28,000 test images."""

import json
import resource
import shutil
import subprocess
import zipfile

import pytest

import kaggle_digits as kd
from benchmarks.measure import compute_accuracy
from tests.support.paths import REPOSITORY_ROOT
from tests.support.real_submission import assert_one_scored_submission

MAX_PEAK_MEMORY_KILOBYTES = 2 * 2**20


@pytest.fixture
def run_in_checkout(digit_recognizer_server, tmp_path_factory):
    """A function that runs a program in the repository's root, signed in to the fake server."""
    environ = digit_recognizer_server.create_environ(tmp_path_factory.mktemp("home"))

    def run_program(*command):
        return subprocess.run(command, cwd=REPOSITORY_ROOT, env=environ, stdout=subprocess.PIPE, text=True)

    return run_program


@pytest.fixture(scope="module")
def workspace_directory(real_data_directory, tmp_path_factory):
    """A workspace with the zip as a browser saves it, a run, and real competitors' submission files."""
    directory = tmp_path_factory.mktemp("manual-download")
    (directory / "data").mkdir()
    shutil.copy(real_data_directory / "digit-recognizer.zip", directory / "data")
    with zipfile.ZipFile(real_data_directory / "found-submissions.zip") as archive:
        archive.extractall(directory)
    kd.train("fast", settings={"epochs": 0.3}, workspace=directory)
    return directory


@pytest.mark.parametrize(
    ("stem", "is_valid", "expected_problem"),
    [
        ("crlf", True, ""),
        ("quoted_header", True, ""),
        ("lowercase_header", False, "header must be"),
        ("float_labels_no_header", False, "CR CR LF"),
        ("zero_based_no_header", False, "count from 0"),
    ],
)
def test_unambiguous_submission_is_fixed(workspace_directory, public_labels, stem, is_valid, expected_problem):
    fixed_path = workspace_directory / f"{stem}-fixed.csv"
    result = kd.validate(workspace_directory / f"{stem}.csv", fixed_path, workspace=workspace_directory)
    assert result["valid"] == is_valid
    assert result["warnings"] == []
    assert expected_problem in " ".join(result["problems"])
    assert compute_accuracy(fixed_path, public_labels) > 0.8


@pytest.mark.parametrize(
    ("stem", "expected_problem"), [("extra_row", "Line 28002"), ("blank_labels", "label is missing")]
)
def test_ambiguous_submission_is_rejected(workspace_directory, stem, expected_problem):
    fixed_path = workspace_directory / f"{stem}-fixed.csv"
    result = kd.validate(workspace_directory / f"{stem}.csv", fixed_path, workspace=workspace_directory)
    assert result["valid"] is False
    assert result["fixed"] is None
    assert expected_problem in " ".join(result["problems"])


def test_labels_under_wrong_ids_cause_a_warning(workspace_directory):
    result = kd.validate(workspace_directory / "rows_out_of_order.csv", workspace=workspace_directory)
    assert "disagrees" in result["warnings"][0]


def test_demo_run_is_rejected_in_a_real_workspace(run_in_checkout, workspace_directory, tmp_path):
    process = run_in_checkout("make", "demo", f"WORKSPACE={tmp_path}")
    assert process.returncode == 0, process.stdout
    shutil.copytree(tmp_path / "runs/fast-1", workspace_directory / "runs/demo")
    process = run_in_checkout(".venv/bin/kaggle-digits", "submit", "demo", "--workspace", workspace_directory, "--json")
    assert "overlaps the test set" in json.loads(process.stdout)["error"]


def test_make_submit_twice_uploads_once(run_in_checkout, digit_recognizer_server, public_labels, tmp_path):
    message = """CI's "$(first)" run"""
    for _ in range(2):
        process = run_in_checkout("make", "submit", "PRESET=fast", f"MESSAGE={message}", f"WORKSPACE={tmp_path}")
        assert process.returncode == 0, process.stdout

    assert_one_scored_submission(digit_recognizer_server, tmp_path, public_labels)
    assert digit_recognizer_server.submissions[0]["description"].startswith(message)
    assert resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss < MAX_PEAK_MEMORY_KILOBYTES
