import tomllib

import pytest

from kaggle_digits.config.loading import list_preset_names, load_preset
from kaggle_digits.config.recipe import Recipe


@pytest.mark.parametrize("preset", list_preset_names())
def test_a_recipe_round_trips_through_toml(preset):
    recipe = load_preset(preset)
    assert Recipe.model_validate(tomllib.loads(recipe.to_toml())) == recipe


@pytest.mark.parametrize("preset", ["fast", "default", "best"])
def test_the_step_count_scales_with_the_dataset(preset):
    recipe = load_preset(preset)
    assert recipe.count_steps(500) >= 450
    assert recipe.count_steps(420_000) <= 10 * recipe.count_steps(42_000) + 5
    assert recipe.changed({"epochs": 1}).count_steps(10 * recipe.batch_size) == 10
