import pytest

import kaggle_digits as kd
from kaggle_digits.progress import Silent
from kaggle_digits.store.workspace import Workspace
from kaggle_digits.training.job import TrainingJob
from kaggle_digits.training.options import TrainingOptions
from tests.support.interruption import InterruptingProgress
from tests.support.training import TINY_SETTINGS, train_tiny_run


def reject_training():
    raise kd.DigitsError("Training is not allowed.")


def test_a_job_is_trained_then_resumed_then_reused(practice_workspace):
    settings = TINY_SETTINGS | {"network": [], "snapshots": 2}
    job = TrainingJob.from_options(Workspace(practice_workspace), TrainingOptions("fast", settings=settings))
    with pytest.raises(kd.DigitsError, match="not allowed"):
        job.reuse_or_train_run(Silent(), before_training=reject_training)
    with pytest.raises(KeyboardInterrupt):
        job.reuse_or_train_run(InterruptingProgress(0.8), name_stem="first")

    resumed = job.reuse_or_train_run(Silent(), name_stem="second")
    assert (resumed.run.name, resumed.was_reused) == ("first-1", False)
    reused = job.reuse_or_train_run(Silent(), name_stem="third", before_training=reject_training)
    assert (reused.run.name, reused.was_reused) == ("first-1", True)


@pytest.mark.parametrize(
    ("settings", "expected_message"),
    [
        ({"epoch": 1}, "Did you mean epochs"),
        ({"epochs": -1}, "epochs: Input should be greater than 0, but got -1"),
        ({"holdout": 0.07}, "0.05, 0.1"),
        ({"network": [{"type": "conv", "filters": 4, "size": 29}]}, "Layer 1 of the network"),
        ({"network": [{"type": "residual", "layers": [{"type": "pool"}]}]}, "keep the shape"),
    ],
)
def test_the_error_for_an_invalid_recipe_names_the_cause(practice_workspace, settings, expected_message):
    with pytest.raises(kd.DigitsError, match=expected_message):
        train_tiny_run(practice_workspace, settings=settings)


def test_test_images_are_rejected_as_training_data(practice_workspace):
    with pytest.raises(kd.DigitsError, match=r"looks like a test\.csv"):
        train_tiny_run(practice_workspace, data=practice_workspace / "data/test.csv")
