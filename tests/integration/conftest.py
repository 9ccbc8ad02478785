"""Marks every test of this directory as `integration`, reports a skipped one as a failure, and finds the real data."""

import os
from pathlib import Path

import pytest

from benchmarks.measure import read_labels
from tests.support.fake_kaggle import FakeKaggleServer


def pytest_itemcollected(item):
    """Add the marker. pytest calls this hook only for the items under this directory, and before `-m` deselects."""
    item.add_marker(pytest.mark.integration)


def fail_if_skipped(report):
    """Turn the report of a skip or an expected failure into that of a failure."""
    if report.skipped:
        report.outcome = "failed"
        report.longrepr = f"An integration test must not be skipped: {report.longrepr}"
        vars(report).pop("wasxfail", None)  # pytest does not count a failure that has this attribute.
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report():
    return fail_if_skipped((yield))


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    return fail_if_skipped((yield))


@pytest.fixture(scope="session")
def real_data_directory():
    """The directory that REAL_DATA names, with digit-recognizer.zip and the other real datasets."""
    value = os.environ.get("REAL_DATA", "")
    if not value or not Path(value).is_dir():
        pytest.fail(f"REAL_DATA must name the directory of the real datasets, but got {value!r}.", pytrace=False)
    return Path(value).resolve()


@pytest.fixture(scope="session")
def public_labels(real_data_directory):
    """The true label of half of Digit Recognizer's test images, by id."""
    return read_labels(real_data_directory / "public_labels.csv")


@pytest.fixture
def digit_recognizer_server(real_data_directory, public_labels):
    """A fake Kaggle server with the competition's 42,000 training and 28,000 test images."""
    with FakeKaggleServer((real_data_directory / "digit-recognizer.zip").read_bytes(), public_labels) as server:
        yield server
