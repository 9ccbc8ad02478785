import numpy as np

from kaggle_digits.config.loading import load_preset
from kaggle_digits.metrics.calibration import apply_temperature
from kaggle_digits.store.run import Run
from kaggle_digits.store.workspace import Workspace
from kaggle_digits.training.trial_trainer import TrialTrainer
from tests.support.training import TINY_SETTINGS

PROBABILITY_TOLERANCE = 0.03


def test_a_trial_matches_a_run_and_new_rates_need_no_compilation(trained_workspace):
    dataset = Workspace(trained_workspace).load_table("train")
    run = Run(trained_workspace / "runs/one")
    run_arrays = run.arrays
    validation_indices = run_arrays.validation_indices
    train_indices = np.setdiff1d(np.arange(len(dataset)), validation_indices)
    recipe = load_preset("fast").changed(TINY_SETTINGS)
    other_recipe = recipe.changed({"muon_rate": 0.01, "augment.shift": 3, "logit_scale": 1})

    trainer = TrialTrainer(recipe, dataset)
    other_probabilities = trainer.train_network(other_recipe, train_indices, validation_indices)
    probabilities = trainer.train_network(recipe, train_indices, validation_indices)
    probabilities = apply_temperature(probabilities, run.record.temperature)
    other_probabilities = apply_temperature(other_probabilities, run.record.temperature)
    assert np.abs(probabilities - run_arrays.validation_probabilities).max() < PROBABILITY_TOLERANCE
    assert np.abs(probabilities - other_probabilities).max() > PROBABILITY_TOLERANCE
    assert trainer.measure_relative_cost(recipe.changed({"muon_rate": 0.01}), recipe) == 1
    assert trainer.compilation_count == 1
    assert trainer.measure_relative_cost(recipe.changed({"width": 32}), recipe) > 2  # 300 times the multiply-adds.
