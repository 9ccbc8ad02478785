import base64
import html
import re
import shutil
import xml.etree.ElementTree as ET
from pathlib import Path

import numpy as np
import pytest

import kaggle_digits as kd
from kaggle_digits.data.dataset import ImageDataset
from kaggle_digits.data.readers.pixel_csv import write_pixel_csv
from kaggle_digits.evaluation.perturbations import CURVES, SWEEPS
from kaggle_digits.progress import Silent
from kaggle_digits.store.run import Run
from tests.support.image_files import save_image
from tests.support.run_records import update_run_record
from tests.support.training import train_tiny_run

MARKUP_CLASS_NAMES = ["<script>alert(1)</script>", r"$\x$", '_猫 "&"']


def write_report(workspace, runs=None, **options):
    """Return the result of `kd.report`, and the page's HTML."""
    result = kd.report(runs, workspace=workspace, progress=Silent(), **options)
    return result, Path(result["report"]).read_text(encoding="utf-8")


def extract_text(page):
    return " ".join(html.unescape(re.sub(r"(?s)<style.*?</style>|<[^>]*>", " ", page)).split())


def extract_chart_labels(page):
    charts = [ET.fromstring(base64.b64decode(encoded)) for encoded in re.findall(r"svg\+xml;base64,([^\"]*)", page)]
    return {element.text for chart in charts for element in chart.findall(".//{*}text")}


def test_page_is_complete_and_self_contained(trained_workspace):
    public_score = kd.submit("one", workspace=trained_workspace, progress=Silent())["public_score"]
    metrics = kd.evaluate("one", workspace=trained_workspace)
    low, high = metrics["accuracy_interval"]

    result, page = write_report(trained_workspace, "one")

    assert result["report"] == str(trained_workspace / "report.html")
    assert result["left_out"] == []
    for expected in (
        f"{metrics['accuracy']:.2%} 95% interval {low:.2%} to {high:.2%}",
        f"Public score {public_score:.2%}",
        f"Total {kd.runs(workspace=trained_workspace)[0]['parameters']:,}",
        f"is {metrics['kappa']:.4f}",
        f"{metrics['per_class']['4']['negative_predictive_value']:.2%}",
        "batch_size= 32",
        "Only these validation images were examined",
    ):
        assert expected in extract_text(page)
    assert all(url.startswith(("data:", "#")) for url in re.findall(r'(?:src|href)="([^"]*)', page))

    figure_names = set(re.findall(r'<figure class="card (\w+)', page))
    assert figure_names == set(kd.figures("one", workspace=trained_workspace))
    assert figure_names >= {"classes", "samples", "augmented", "loss", "accuracy"}
    assert figure_names >= {"confusion", "calibration", "mistakes", *CURVES, *SWEEPS}

    rotation = next(row for row in result["robustness"] if row["probe"] == "rotation")
    accuracy_by_angle = dict(zip(rotation["levels"], rotation["accuracy"], strict=True))
    assert rotation["count"] == metrics["count"]
    assert accuracy_by_angle[0] == pytest.approx(metrics["accuracy"])
    assert max(accuracy_by_angle[-60], accuracy_by_angle[60]) < accuracy_by_angle[0] - 0.2


def test_runs_of_different_kinds_and_datasets_are_compared(trained_workspace, digits, tmp_path):
    cropped_digits = ImageDataset(
        digits.pixels[:300, 4:24, 4:24], digits.ids[:300], digits.classes[:3], digits.labels[:300]
    )
    write_pixel_csv(tmp_path / "other.csv", cropped_digits)
    train_tiny_run(trained_workspace, "other", {"epochs": 1}, data=tmp_path / "other.csv")
    train_tiny_run(trained_workspace, "all", {"holdout": 0, "epochs": 1})
    kd.ensemble(["one", "two"], "mix", workspace=trained_workspace)

    result, page = write_report(trained_workspace, ["other", "all", "mix", "weak", "weak"], probes=False)

    text = extract_text(page)
    assert result["runs"] == ["other", "all", "mix", "weak"]
    assert "all has no validation set" in text
    assert "no images shared" in text
    assert "The ensemble's parts" in text

    ensemble_labels = Run(trained_workspace / "runs/mix").arrays.validation_probabilities.argmax(axis=1)
    weak_labels = Run(trained_workspace / "runs/weak").arrays.validation_probabilities.argmax(axis=1)
    assert f"of {(ensemble_labels != weak_labels).sum()} validation images with different predictions" in text
    figure_names = set(kd.figures(["weak", "mix"], workspace=trained_workspace))
    assert figure_names >= {"accuracies", "loss", "disagreements", "mix/confusion"}


def test_run_of_release_0_1_0_without_its_training_data(trained_workspace):
    run_directory = trained_workspace / "runs/one"
    history = Run(run_directory).record.history
    old_history = [point.model_dump(include={"network", "step", "loss"}) for point in history]
    update_run_record(run_directory, history=old_history)
    shutil.rmtree(trained_workspace / "data")

    result, page = write_report(trained_workspace, "one")

    assert "training images of one were not found" in result["left_out"][0]
    assert result["left_out"][0] in extract_text(page)
    figures = kd.figures("one", workspace=trained_workspace)
    assert list(figures) == ["classes", "loss", "confusion", "per_class", "calibration"]
    drawn_epochs = figures["loss"].axes[0].lines[0].get_xdata()
    assert drawn_epochs == pytest.approx([point.epoch for point in history], abs=0.01)


def test_markup_in_names_is_escaped_in_a_report_on_color_images(tmp_path):
    rng = np.random.default_rng(0)
    for channel in range(3):
        for number in range(21):
            pixels = rng.integers(0, 120, (30 + number, 40, 3), np.uint8)
            pixels[..., channel] += 100
            save_image(tmp_path / f"photos/{channel}/{number}.png", pixels)
    train_tiny_run(tmp_path, "photos", {"size": 24}, data=tmp_path / "photos")
    update_run_record(tmp_path / "runs/photos", classes=MARKUP_CLASS_NAMES)
    (tmp_path / "runs/photos").rename(tmp_path / "runs/<script>")

    _, page = write_report(tmp_path)

    text = extract_text(page)
    assert "<script" not in page
    assert all(name in text for name in MARKUP_CLASS_NAMES)
    assert "63 colour images" in text
    assert "the smallest is 40×30, the median 40×40 and the largest 40×50" in text  # noqa: RUF001
    assert extract_chart_labels(page) >= {"<script>alert(1)</scrip…", *MARKUP_CLASS_NAMES[1:]}
    assert "<script" not in kd.figures(workspace=tmp_path)._repr_html_()
