"""The report on real data and in a real browser, and the example notebook."""

import os
import shutil
import sys
import zipfile
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import nbformat
import numpy as np
import pytest
from nbclient import NotebookClient
from playwright.sync_api import sync_playwright

import kaggle_digits as kd
from kaggle_digits.data.readers.pixel_csv import write_pixel_csv
from kaggle_digits.store.workspace import Workspace
from tests.support.paths import REPOSITORY_ROOT
from tests.support.run_records import update_run_record

MARKUP_CLASS_NAMES = ["<script>document.title='ran'</script>", '"><img src=x onerror="document.title=1">', "$x$"]
MAX_REPORT_BYTES = 3e6


class NoisyLabelReport(NamedTuple):
    flipped_ids: set
    result: dict


def train_on_flipped_labels(real_data_directory, directory, image_count, noise_rate, settings):
    """Train with folds on the first images of Digit Recognizer, with some labels flipped. Return the flipped ids."""
    source = real_data_directory / "digit-recognizer.zip"
    dataset = Workspace(directory).load_dataset(source).select(slice(image_count))
    rng = np.random.default_rng(7)
    flipped_indices = rng.choice(image_count, round(image_count * noise_rate), replace=False)
    labels = dataset.labels.copy()
    labels[flipped_indices] = (labels[flipped_indices] + rng.integers(1, 10, len(flipped_indices))) % 10
    write_pixel_csv(directory / "data/train.csv", replace(dataset, labels=labels))
    kd.train("fast", name="flipped", settings={"folds": 3, **settings}, workspace=directory)
    return set(Workspace(directory).load_table("train").ids[flipped_indices].tolist())


@pytest.fixture(scope="module")
def digit_report(real_data_directory, tmp_path_factory):
    directory = tmp_path_factory.mktemp("digits")
    flipped_ids = train_on_flipped_labels(real_data_directory, directory, 42_000, 0.01, {})
    return NoisyLabelReport(flipped_ids, kd.report(workspace=directory))


@pytest.fixture(scope="module")
def photo_report(real_data_directory, tmp_path_factory):
    """The result of a report on two runs on colour photos, whose run and class names contain markup."""
    directory = tmp_path_factory.mktemp("photos")
    with zipfile.ZipFile(real_data_directory / "food-photos.zip") as archive:
        archive.extractall(directory / "food")
    settings = {"epochs": 10, "holdout": 0.3, "size": 32}
    for seed, run_name in enumerate(["<script>", "a-very-long-name" * 5]):
        kd.train("fast", data=directory / "food/train", name="new", seed=seed, settings=settings, workspace=directory)
        update_run_record(directory / "runs/new", classes=MARKUP_CLASS_NAMES)
        (directory / "runs/new").rename(directory / "runs" / run_name)
    return kd.report([run["run"] for run in kd.runs(workspace=directory)], workspace=directory)


def assert_flipped_labels_found(flipped_ids, suspects):
    detected_ids = flipped_ids & {suspect["id"] for suspect in suspects}
    print(f"Found {len(detected_ids)} of {len(flipped_ids)} flipped labels among {len(suspects)} suspects.")
    assert len(detected_ids) >= 0.9 * len(flipped_ids)
    assert len(suspects) <= 2 * len(flipped_ids)


def open_and_check_report(browser, result, viewport_width):
    """Open the report of `result`, assert that it is self-contained and fits the viewport, and return the page."""
    page = browser.new_page(viewport={"width": viewport_width, "height": 800})
    report_url = Path(result["report"]).as_uri()
    requested_urls = []
    console_messages = []
    page.on("request", lambda request: requested_urls.append(request.url))
    page.on("console", lambda message: console_messages.append(message.text))
    page.goto(report_url)
    page.evaluate("document.querySelectorAll('details').forEach(element => element.open = true)")

    assert [url for url in requested_urls if not url.startswith("data:")] == [report_url]
    assert console_messages == []
    assert page.evaluate("document.documentElement.scrollWidth") <= viewport_width
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0 && image.width > 20)")
    assert page.locator("img.chart").count() >= 15
    assert page.locator("script, [onerror]").count() == 0
    assert page.title() == f"Report on {', '.join(result['runs'])}"
    return page


def test_flipped_labels_are_found(digit_report):
    assert_flipped_labels_found(digit_report.flipped_ids, digit_report.result["suspects"])
    assert Path(digit_report.result["report"]).stat().st_size < MAX_REPORT_BYTES


@pytest.mark.parametrize(("image_count", "noise_rate"), [(4000, 0.01), (1000, 0.05), (2000, 0.2)])
def test_flipped_labels_are_found_in_small_datasets(real_data_directory, tmp_path, image_count, noise_rate):
    flipped_ids = train_on_flipped_labels(real_data_directory, tmp_path, image_count, noise_rate, {"epochs": 8})
    assert_flipped_labels_found(flipped_ids, kd.figures(workspace=tmp_path).suspects)


@pytest.mark.parametrize("viewport_width", [320, 390, 1366, 1920])
def test_report_renders_in_a_browser(digit_report, photo_report, viewport_width):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        open_and_check_report(browser, digit_report.result, viewport_width)
        photo_page = open_and_check_report(browser, photo_report, viewport_width)
        assert all(name in photo_page.inner_text("body") for name in MARKUP_CLASS_NAMES)


def test_example_notebook_runs_and_shows_its_figures(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    notebook = nbformat.read(REPOSITORY_ROOT / "examples/tour.ipynb", 4)
    assert not any(cell.get("outputs") for cell in notebook.cells)

    NotebookClient(notebook, timeout=180, resources={"metadata": {"path": tmp_path}}).execute()

    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert sum("image/png" in output.get("data", {}) for output in outputs) == 6
    assert kd.scores(offline=True, workspace=tmp_path / "tour")[0]["public_score"] > 0.95
    assert (tmp_path / "tour/report.html").exists()
