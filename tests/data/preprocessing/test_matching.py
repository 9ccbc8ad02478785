from dataclasses import replace

import numpy as np
import pytest

from kaggle_digits import DigitsError
from kaggle_digits.data.preprocessing.matching import check_test_images
from kaggle_digits.data.readers.pixel_csv import write_pixel_csv
from kaggle_digits.store.workspace import Workspace
from kaggle_digits.training.job import TrainingJob
from kaggle_digits.training.options import TrainingOptions
from tests.support.plain_images import create_photographs


@pytest.mark.parametrize("name", ["train.csv", "test.csv"])
def test_job_rejects_tables_that_are_transposed_to_each_other(practice_workspace, name):
    path = practice_workspace / "data" / name
    dataset = Workspace(practice_workspace).load_dataset(path)
    write_pixel_csv(path, replace(dataset, pixels=dataset.pixels.transpose(0, 2, 1, 3)))
    with pytest.raises(DigitsError, match=r"test\.csv: .* transposed to each other.*emnist"):
        TrainingJob.from_options(Workspace(practice_workspace), TrainingOptions())


@pytest.mark.parametrize("name", ["train.csv", "test.csv"])
def test_job_gives_inverted_tables_one_polarity(practice_workspace, name):
    expected_job = TrainingJob.from_options(Workspace(practice_workspace), TrainingOptions())
    path = practice_workspace / "data" / name
    dataset = Workspace(practice_workspace).load_dataset(path)
    write_pixel_csv(path, replace(dataset, pixels=~dataset.pixels))

    job = TrainingJob.from_options(Workspace(practice_workspace), TrainingOptions())

    assert np.array_equal(job.dataset.pixels, expected_job.dataset.pixels)
    assert np.array_equal(job.test_dataset.pixels, expected_job.test_dataset.pixels)


def test_pixel_columns_in_another_order_are_rejected(digits):
    test_dataset = digits.select(slice(1, None, 2))
    column_order = np.random.default_rng(0).permutation(784)
    reordered_pixels = test_dataset.pixels.reshape(-1, 784)[:, column_order].reshape(-1, 28, 28, 1)
    with pytest.raises(DigitsError, match="pixel order"):
        check_test_images(digits.select(slice(None, None, 2)), replace(test_dataset, pixels=reordered_pixels))


def test_photographs_are_rejected_only_on_another_scale():
    dataset, test_dataset = create_photographs(), create_photographs(seed=1)
    check_test_images(dataset, test_dataset)
    with pytest.raises(DigitsError, match="range from 0 to 15"):
        check_test_images(dataset, replace(test_dataset, pixels=test_dataset.pixels // 16))
