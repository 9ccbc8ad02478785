from types import SimpleNamespace

import numpy as np
import pytest
from scipy.special import softmax

from kaggle_digits.store.workspace import Workspace
from kaggle_digits.training.job import TrainingJob
from kaggle_digits.training.options import TrainingOptions
from kaggle_digits.tuning import rescoring
from kaggle_digits.tuning.objective import Objective, compute_calibrated_losses
from kaggle_digits.tuning.study_config import BUILT_IN_STUDY_PATH, load_study_config
from tests.support.paths import FIXTURE_DIRECTORY, REPOSITORY_ROOT


def create_built_in_objective(dataset):
    return Objective(load_study_config(BUILT_IN_STUDY_PATH, REPOSITORY_ROOT), dataset)


def test_a_costlier_network_gets_fewer_epochs_in_its_trial_and_at_full_length(digits):
    objective = create_built_in_objective(digits)
    trainer = SimpleNamespace(measure_relative_cost=lambda recipe, base_recipe, _: recipe.width / base_recipe.width)
    relative_cost = objective.measure_relative_cost({"width": 2}, trainer)
    train_indices, _ = objective.get_split_indices()
    assert objective.create_trial_recipe({"width": 2}, 0, relative_cost).count_steps(len(train_indices)) == 400 / 2
    assert objective.create_full_recipe({"width": 2}, relative_cost).epochs == 1.45 / 2
    assert objective.create_full_recipe({}, relative_cost).min_steps == 450 / 2


def test_the_search_the_rescoring_and_the_promoted_run_validate_on_disjoint_images(digits):
    objective = create_built_in_objective(digits)
    splits = [objective.get_split_indices(round_number) for round_number in (0, *rescoring.ROUND_NUMBERS)]
    scored_indices = np.concatenate([validation_indices for _, validation_indices in splits])
    assert len(scored_indices) == len(set(scored_indices)) == 800

    (promoted_validation_buckets,) = objective.create_full_recipe({}).get_validation_buckets()
    for train_indices, validation_indices in splits:
        assert set(train_indices).isdisjoint(validation_indices)
        used_buckets = digits.buckets[np.concatenate([train_indices, validation_indices])]
        assert not np.isin(used_buckets, promoted_validation_buckets).any()


def test_the_loss_does_not_depend_on_the_scale_of_the_logits():
    rng = np.random.default_rng(0)
    labels = rng.integers(10, size=2000)
    logits = rng.normal(size=(2000, 10)) + 3 * np.eye(10)[labels]
    losses = [compute_calibrated_losses(softmax(logits * scale, axis=1), labels).mean() for scale in (0.8, 2)]
    assert losses[0] == pytest.approx(losses[1], rel=0.01)


def test_a_promoted_recipe_keeps_the_image_size_of_its_trials(tmp_path):
    workspace = Workspace(tmp_path)
    data_path = FIXTURE_DIRECTORY / "0.1.0/data/train.csv"
    trial_dataset = TrainingJob.from_options(workspace, TrainingOptions("fast", data=data_path)).dataset
    recipe = create_built_in_objective(trial_dataset).create_full_recipe({"network.depth": 1})
    promoted_dataset = TrainingJob.from_options(workspace, TrainingOptions(recipe=recipe, data=data_path)).dataset
    assert promoted_dataset.shape == (28, 28, 1)
