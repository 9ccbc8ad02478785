import time

import numpy as np
import pytest

import kaggle_digits as kd
from kaggle_digits.config.loading import load_preset
from kaggle_digits.config.recipe import Recipe
from kaggle_digits.progress import Silent
from kaggle_digits.store.run import Run
from kaggle_digits.training.budget import BudgetController, RemainingWork, TimeBudget, choose_recipe_index
from tests.support.training import TINY_SETTINGS


def test_the_recipe_of_a_budgeted_run_repeats_it(practice_workspace, monkeypatch):
    # As on a machine that slows down, the schedule has to speed up during the run.
    monkeypatch.setattr(BudgetController, "compute_speed", lambda self, current_speed, *_: min(current_speed * 3, 20))
    settings = {"network": TINY_SETTINGS["network"], "seeds": 1}
    kd.train("fast", name="timed", settings=settings, minutes=0.5, workspace=practice_workspace, progress=Silent())
    timed_run = Run(practice_workspace / "runs/timed")
    assert timed_run.recipe.pace
    assert timed_run.recipe.epochs > 10

    recipe_path = timed_run.directory / "recipe.json"
    kd.train(recipe=recipe_path, name="repeated", workspace=practice_workspace, progress=Silent())
    repeated_run = Run(practice_workspace / "runs/repeated")
    assert np.array_equal(timed_run.arrays.test_probabilities, repeated_run.arrays.test_probabilities)


def test_the_speed_follows_the_remaining_time():
    controller = BudgetController(TimeBudget(time.monotonic(), 1000), step_seconds=[1, 2], member_seconds=59)
    assert controller.compute_speed(1, [RemainingWork(0, 890, 1)]) == 1
    two_networks = [RemainingWork(0, 600, 0), RemainingWork(1, 600, 1)]
    assert controller.compute_speed(1, two_networks) == pytest.approx(2, rel=0.05)
    assert controller.compute_speed(2, [RemainingWork(0, 900, 1)]) == pytest.approx(1, rel=0.05)
    controller.record_steps(0, seconds=30, step_count=10)
    assert controller.compute_speed(1, [RemainingWork(0, 841, 1)]) == pytest.approx(2, rel=0.05)


def test_a_budget_counts_on_every_device():
    budget = TimeBudget(time.monotonic(), 1000)
    one_device, two_devices = (BudgetController(budget, [0.1], 1, device_count) for device_count in (1, 2))
    two_networks = [RemainingWork(0, 9500, 1)] * 2
    assert one_device.compute_speed(1, two_networks) == pytest.approx(2, rel=0.05)
    assert two_devices.compute_speed(1, two_networks) == 1

    recipe = Recipe(network=(), epochs=100, batch_size=100)
    recipes = [controller.fit_recipe(recipe, 10_000, choose_seeds=True) for controller in (one_device, two_devices)]
    assert [recipe.seeds for recipe in recipes] == [1, 2]
    assert recipes[1].epochs == pytest.approx(recipes[0].epochs, rel=0.01)


@pytest.mark.parametrize(("seconds", "expected_index"), [(1, 0), (1e6, 2)])
def test_a_larger_budget_chooses_a_more_expensive_preset(digits, seconds, expected_index):
    recipes = [load_preset(name) for name in ("fast", "default", "best")]
    assert choose_recipe_index(recipes, digits, TimeBudget(time.monotonic(), seconds)) == expected_index


def test_a_budget_that_is_too_small_is_rejected(practice_workspace):
    with pytest.raises(kd.DigitsError, match="no time to train"):
        kd.train("fast", minutes=0.001, workspace=practice_workspace, progress=Silent())
