import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import kaggle_digits as kd
from kaggle_digits.data.readers.pixel_csv import write_pixel_csv
from kaggle_digits.inference.prediction import load_dataset_for_run, load_training_dataset, predict_dataset
from kaggle_digits.metrics.calibration import TEMPERATURE_PRIOR_WEIGHT, apply_temperature, fit_temperature
from kaggle_digits.progress import Silent
from kaggle_digits.store.run import Run
from kaggle_digits.store.workspace import Workspace
from kaggle_digits.training.job import TrainingJob
from kaggle_digits.training.options import TrainingOptions
from tests.support.color_images import SETTINGS_BY_RUN, get_color_workspace
from tests.support.image_files import save_class_directories, save_image
from tests.support.paper_images import draw_digit_on_paper
from tests.support.plain_images import create_garments
from tests.support.run_records import update_run_record
from tests.support.training import TINY_SETTINGS, train_tiny_run


def test_training_dataset_is_found_after_the_workspace_moves(practice_workspace_template, tmp_path):
    workspace = Workspace(shutil.copytree(get_color_workspace(practice_workspace_template), tmp_path / "moved"))
    run = Run(workspace.runs_directory / "small")

    dataset = load_training_dataset(workspace, run)
    assert dataset.pixels.shape == (60, 20, 20, 3)
    assert dataset.source_sizes[:, 0].max() == 89
    brightest_channels = dataset.pixels.mean(axis=(1, 2)).argmax(axis=1)
    assert np.array_equal(brightest_channels, dataset.labels)

    options = TrainingOptions("fast", settings=TINY_SETTINGS | SETTINGS_BY_RUN["small"], data=workspace.root / "set")
    assert TrainingJob.from_options(workspace, options).find_finished_run().name == "small"

    shutil.rmtree(workspace.root / "set")
    assert load_training_dataset(workspace, run) is None


def test_duplicate_images_keep_their_own_ids(tmp_path, digits):
    directory = save_class_directories(tmp_path / "set", digits.select(slice(None, None, 20)))
    shutil.copy(directory / "0/img_1.png", directory / "9/copy.png")
    workspace = Workspace(tmp_path / "workspace")
    train_tiny_run(workspace.root, "run", {"epochs": 0.5}, data=directory)

    dataset = load_training_dataset(workspace, Run(workspace.runs_directory / "run"))

    class_directories = [image_id[0] for image_id in dataset.ids]
    assert class_directories == [dataset.classes[label] for label in dataset.labels]


def test_run_without_a_recorded_preprocessor_reads_handwritten_digits(trained_workspace, tmp_path):
    record_path = trained_workspace / "runs/one/run.json"
    record = json.loads(record_path.read_text())
    for key in ("preparation", "source", "side"):
        record.pop(key, None)
    record_path.write_text(json.dumps(record))
    train_dataset = Workspace(trained_workspace).load_table("train")
    for index, pixels in enumerate(train_dataset.pixels[train_dataset.labels == 0][:3]):
        save_image(tmp_path / f"set/0/{index}.jpg", draw_digit_on_paper(pixels))
    save_image(tmp_path / "set/7/3.jpg", Image.new("RGB", (300, 200), "ivory"))

    predictions = kd.predict("one", tmp_path / "set", tmp_path / "out.csv", workspace=trained_workspace)["predictions"]
    assert [prediction["label"] for prediction in predictions] == [0, 0, 0, None]
    assert "blank" in predictions[3]["problem"]
    assert (tmp_path / "out.csv").read_text().endswith("2,0\n3,\n")

    result = kd.evaluate("one", tmp_path / "set", workspace=trained_workspace)
    assert (result["count"], result["accuracy"], result["unanswered"]) == (4, 0.75, 1)
    assert len(load_training_dataset(Workspace(trained_workspace), Run(record_path.parent))) == 800


def test_inverted_and_dim_tables_get_the_labels_of_the_clean_one(trained_workspace, digits, tmp_path):
    dataset = digits.select(slice(None, None, 10))
    labels = []
    for index, pixels in enumerate((dataset.pixels, ~dataset.pixels, dataset.pixels // 5)):
        write_pixel_csv(tmp_path / f"{index}.csv", replace(dataset, pixels=pixels))
        predictions = kd.predict("one", tmp_path / f"{index}.csv", workspace=trained_workspace)["predictions"]
        labels.append(np.array([prediction["label"] for prediction in predictions]))
    assert np.array_equal(labels[1], labels[0])
    assert np.mean(labels[2] == labels[0]) > 0.95


def test_tone_comes_from_the_record_or_else_from_the_training_images(tmp_path):
    garments = create_garments()
    write_pixel_csv(tmp_path / "inverted.csv", replace(garments, pixels=~garments.pixels))
    write_pixel_csv(tmp_path / "usual.csv", garments)
    workspace = Workspace(tmp_path)
    train_tiny_run(tmp_path, "run", {"epochs": 0.5}, data=tmp_path / "inverted.csv")
    record_path = workspace.runs_directory / "run/run.json"

    def load_pixels(name):
        source = workspace.loader.discover_source(tmp_path / name, "test")
        return load_dataset_for_run(workspace, Run(record_path.parent), source).pixels

    assert np.array_equal(load_pixels("usual.csv"), ~garments.pixels)

    record = json.loads(record_path.read_text())
    assert record.pop("tone") == {"background": 255, "foreground": 0, "has_fixed_scale": True}
    record_path.write_text(json.dumps(record))
    assert np.array_equal(load_pixels("usual.csv"), ~garments.pixels)
    assert np.array_equal(load_pixels("inverted.csv"), ~garments.pixels)


def test_transposed_source_is_rejected_by_evaluate(trained_workspace, digits, tmp_path):
    write_pixel_csv(tmp_path / "unknown.csv", replace(digits, pixels=digits.pixels.transpose(0, 2, 1, 3)))
    with pytest.raises(kd.DigitsError, match=r"transposed.*accuracy.*emnist"):
        kd.evaluate("one", tmp_path / "unknown.csv", workspace=trained_workspace)


def test_only_an_uncalibrated_run_gets_a_fitted_temperature(trained_workspace, digits):
    directory = trained_workspace / "runs/one"
    dataset = digits.select(slice(None, None, 100))
    update_run_record(directory, temperature=1.0)
    model_outputs = predict_dataset(Run(directory), dataset)
    arrays = Run(directory).arrays
    flat_probabilities = apply_temperature(arrays.validation_probabilities, 2)
    replace(arrays, validation_probabilities=flat_probabilities).write(directory / "arrays.npz")
    assert np.allclose(predict_dataset(Run(directory), dataset), model_outputs)

    update_run_record(directory, temperature=None)
    temperature = fit_temperature(flat_probabilities, arrays.validation_labels, TEMPERATURE_PRIOR_WEIGHT)
    assert temperature < 0.7
    assert np.allclose(predict_dataset(Run(directory), dataset), apply_temperature(model_outputs, temperature))


def test_ensemble_of_uncalibrated_runs_predicts_its_stored_probabilities(trained_workspace):
    for name in ("one", "two"):
        update_run_record(trained_workspace / "runs" / name, temperature=None)
    kd.ensemble(["one", "two"], name="both", workspace=trained_workspace)
    run = Run(trained_workspace / "runs/both")
    probabilities = predict_dataset(run, Workspace(trained_workspace).load_table("test"))
    assert np.allclose(probabilities, run.arrays.test_probabilities, atol=1e-3)


def test_training_dataset_includes_a_predefined_validation_split(digits, tmp_path):
    for split, start in (("train", 0), ("val", 1)):
        save_class_directories(tmp_path / "set" / split, digits.select(slice(start, None, 25)))
    settings = {"network": TINY_SETTINGS["network"], "epochs": 0.5}
    kd.train("fast", name="run", settings=settings, data=tmp_path / "set", workspace=tmp_path, progress=Silent())
    run = Run(tmp_path / "runs/run")

    dataset = load_training_dataset(Workspace(tmp_path), run)

    assert len(dataset) == 80
    validation_pixels = Workspace(tmp_path).load_dataset(tmp_path / "set", "val").pixels
    assert np.array_equal(dataset.pixels[run.arrays.validation_indices], validation_pixels)
