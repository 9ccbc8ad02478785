import shutil

import numpy as np
import pytest

import kaggle_digits as kd
from kaggle_digits.data.readers.pixel_csv import write_pixel_csv
from kaggle_digits.data.splits import get_validation_masks
from kaggle_digits.inference.prediction import load_training_dataset
from kaggle_digits.progress import Silent
from kaggle_digits.store.run_store import CHECKPOINT_FILE, JOB_FILE, PARTIAL_DIRECTORY
from kaggle_digits.store.schemas.job import JobRecord
from kaggle_digits.store.schemas.signatures import SIGNATURES_FILE
from kaggle_digits.store.workspace import Workspace
from kaggle_digits.training.job import TrainingJob
from kaggle_digits.training.options import TrainingOptions
from kaggle_digits.training.resuming import find_interrupted_job
from kaggle_digits.tuning.objective import Objective
from kaggle_digits.tuning.study_config import BUILT_IN_STUDY_PATH, load_study_config
from tests.support.encodings import compress_jpeg, concatenate_datasets, encode_dataset
from tests.support.image_files import save_class_directories
from tests.support.paths import REPOSITORY_ROOT
from tests.support.training import TINY_SETTINGS

SETTINGS = {"network": TINY_SETTINGS["network"], "epochs": 0.1, "batch_size": 32}


@pytest.fixture(scope="module")
def split_directory(tmp_path_factory, digits):
    """200 images in train/, and 45 others in val/, which lacks the class 0."""
    directory = tmp_path_factory.mktemp("split")
    save_class_directories(directory / "train", digits.select(slice(0, None, 5)))
    save_class_directories(directory / "val", digits.select(slice(101, None, 20)))
    return directory


def create_job(workspace_directory, source, settings=None, **options):
    options = TrainingOptions("fast", data=source, settings=SETTINGS | (settings or {}), **options)
    return TrainingJob.from_options(Workspace(workspace_directory), options)


def test_reencoded_test_images_are_counted_by_inspect_and_dropped_by_train(practice_workspace, digits, tmp_path):
    source = save_class_directories(tmp_path / "jpeg", digits, suffix="jpg")
    assert kd.inspect(source, workspace=practice_workspace)["in_test_set"] == 200
    assert create_job(practice_workspace, source).dropped_test_image_count == 200


def test_a_reencoded_test_set_is_rejected(practice_workspace, digits, tmp_path):
    test_mask = np.isin(digits.fingerprints, Workspace(practice_workspace).load_test_fingerprints())
    write_pixel_csv(tmp_path / "copy.csv", encode_dataset(digits.select(test_mask), compress_jpeg))
    with pytest.raises(kd.DigitsError, match="re-encoded copy of the test set: 200 of 200"):
        create_job(practice_workspace, tmp_path / "copy.csv")


def test_copies_are_counted_and_a_run_that_split_them_is_not_reused(digits, tmp_path):
    originals = digits.select(slice(None, None, 5))
    write_pixel_csv(tmp_path / "twice.csv", concatenate_datasets(originals, encode_dataset(originals, compress_jpeg)))
    assert kd.inspect(tmp_path / "twice.csv", workspace=tmp_path)["duplicates"] == 200
    job = create_job(tmp_path, tmp_path / "twice.csv")
    run = job.train_run(None, Silent())
    validation_indices = run.arrays.validation_indices
    assert np.array_equal(
        validation_indices[validation_indices < 200] + 200, validation_indices[validation_indices >= 200]
    )
    assert job.find_finished_run() == run
    (run.directory / SIGNATURES_FILE).unlink()
    assert job.find_finished_run() is None


def test_the_val_directory_is_the_validation_set(split_directory, digits, tmp_path):
    job = create_job(tmp_path, split_directory)
    assert "training on train (200 images), and validating on val (45 images)" in job.warnings[0]
    run = job.train_run(None, Silent())
    assert run.arrays.validation_indices.tolist() == list(range(200, 245))
    assert np.array_equal(run.arrays.validation_labels, digits.labels[101::20])
    assert np.array_equal(load_training_dataset(job.workspace, run).pixels, job.dataset.pixels)


@pytest.mark.parametrize("file_format", ["csv", "npz"])
def test_a_val_table_is_the_validation_set(digits, tmp_path, file_format):
    source = tmp_path / "source"
    source.mkdir()
    train_dataset, validation_dataset = digits.select(slice(0, None, 5)), digits.select(slice(101, None, 20))
    if file_format == "csv":
        write_pixel_csv(source / "train.csv", train_dataset)
        write_pixel_csv(source / "validation.csv", validation_dataset)
        (source / "valid_ids.csv").write_text("id\n1\n")
    else:
        source /= "digits.npz"
        arrays = {"x_train": train_dataset.pixels, "y_train": train_dataset.labels}
        np.savez(source, **arrays, x_val=255 - validation_dataset.pixels, y_val=validation_dataset.labels)
    job = create_job(tmp_path, source)
    assert np.flatnonzero(job.dataset.validation_mask).tolist() == list(range(200, 245))
    assert np.array_equal(job.dataset.labels[200:], validation_dataset.labels)
    assert np.array_equal(job.dataset.pixels[200:], validation_dataset.pixels)
    if file_format == "csv":
        run = job.train_run(None, Silent())
        assert np.array_equal(load_training_dataset(job.workspace, run).pixels, job.dataset.pixels)


@pytest.mark.parametrize(
    ("settings", "validation_counts"), [({"holdout": 0.2}, [40]), ({"holdout": 0}, [0]), ({"folds": 2}, [100, 100])]
)
def test_an_explicit_split_divides_the_train_directory(split_directory, tmp_path, settings, validation_counts):
    job = create_job(tmp_path, split_directory, settings)
    assert len(job.dataset) == 200
    assert [mask.sum() for mask in get_validation_masks(job.dataset, job.recipe)] == validation_counts


def test_a_val_directory_that_is_the_test_set_does_not_validate(split_directory, tmp_path):
    job = create_job(tmp_path, split_directory, test=split_directory)
    assert (len(job.dataset), len(job.test_dataset), job.dropped_test_image_count) == (200, 45, 0)


def test_training_images_with_a_copy_in_the_val_directory_are_dropped(split_directory, digits, tmp_path):
    source = shutil.copytree(split_directory, tmp_path / "source")
    save_class_directories(source / "val", digits.select(slice(0, 15, 5)), suffix="jpg")
    job = create_job(tmp_path, source)
    assert np.bincount(job.dataset.validation_mask).tolist() == [197, 48]
    assert "Dropped 3 training images that are also in the validation set." in job.warnings


def test_a_holdout_replaces_a_validation_set_that_contains_the_training_set(digits, tmp_path):
    (tmp_path / "source").mkdir()
    for name in ("train.csv", "eval.csv"):
        write_pixel_csv(tmp_path / "source" / name, digits.select(slice(0, None, 5)))
    job = create_job(tmp_path, tmp_path / "source")
    assert (len(job.dataset), job.dataset.validation_mask) == (200, None)
    assert "a holdout replaces it" in job.warnings[-1]


def test_an_unknown_class_in_the_val_directory_is_an_error(split_directory, tmp_path):
    source = shutil.copytree(split_directory, tmp_path / "source")
    (source / "val/9").rename(source / "val/nine")
    with pytest.raises(kd.DigitsError, match="has classes that train lacks: nine"):
        create_job(tmp_path, source)


def test_trials_use_all_of_the_train_directory_and_none_of_the_val_directory(split_directory, tmp_path):
    objective = Objective(
        load_study_config(BUILT_IN_STUDY_PATH, REPOSITORY_ROOT), create_job(tmp_path, split_directory).dataset
    )
    assert sorted(np.concatenate(objective.get_split_indices())) == list(range(200))


@pytest.mark.parametrize(
    ("settings", "is_current", "image_count"),
    [({}, True, 245), ({"holdout": 0.1}, True, 200), ({"holdout": 0.1}, False, 200)],
)
def test_an_interrupted_run_resumes_with_its_own_split(split_directory, tmp_path, settings, is_current, image_count):
    job = create_job(tmp_path, split_directory, settings)
    new_keys = set() if is_current else {"content_check", "validation_split"}
    directory = tmp_path / "runs" / PARTIAL_DIRECTORY / "interrupted"
    JobRecord(**job._create_job_record().model_dump(exclude=new_keys)).write(directory / JOB_FILE)
    (directory / CHECKPOINT_FILE).touch()
    resumed_job, _ = find_interrupted_job(job.workspace, TrainingOptions(), "interrupted")
    assert len(resumed_job.dataset) == image_count
