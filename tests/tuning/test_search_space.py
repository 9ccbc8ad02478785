import optuna
import pytest

import kaggle_digits as kd
from kaggle_digits.tuning.objective import Objective
from kaggle_digits.tuning.study_config import BUILT_IN_STUDY_PATH, load_study_config
from tests.support.paths import REPOSITORY_ROOT
from tests.support.studies import DEFAULT_SPACE, run_search, write_small_study

BUNDLED_STUDY_PATHS = [BUILT_IN_STUDY_PATH, *sorted(REPOSITORY_ROOT.glob("studies/*.toml"))]


@pytest.mark.parametrize(
    ("space", "expected_message"),
    [
        ("augment.rotaton = { low = 0, high = 1 }", "Did you mean augment.rotation"),
        ("augment.zoom = { low = 0, high = 1.5 }", "less than 1, but got 1.5"),
        ("width = { low = 2, high = 1 }", "not a range"),
        ("weight_decay = { low = 0, high = 1, log = true }", "not a range"),
        ("width = { low = 1, hi = 2 }", "hi: Extra"),
        ("width = [1, 2]", "for a range"),
        ("network.depth = { low = 1.5, high = 3 }", "integer"),
        ('network.stem = { choices = ["wide"] }', "'stride' or 'pool'"),
        ("optimizer = { low = 1, high = 2 }", "not a number"),
        ("holdout = { choices = [0.1] }", "cannot vary"),
        ("epochs = { low = 1, high = 2 }", "equal cost"),
        ("", "space"),
        (DEFAULT_SPACE + "[costs]", "costs"),
    ],
)
def test_an_invalid_key_or_range_is_rejected_before_anything_is_stored(practice_workspace, space, expected_message):
    write_small_study(practice_workspace, space)
    with pytest.raises(kd.DigitsError, match=expected_message):
        run_search(practice_workspace)
    assert [path.name for path in (practice_workspace / "studies").iterdir()] == ["small.toml"]


@pytest.mark.parametrize("study_path", BUNDLED_STUDY_PATHS, ids=lambda path: path.stem)
def test_a_bundled_space_contains_its_base_recipe_and_gives_valid_recipes(study_path, digits):
    objective = Objective(load_study_config(study_path, REPOSITORY_ROOT), digits)
    space = objective.space
    assert space.get_base_params().keys() == space.distributions.keys()
    assert objective.create_trial_recipe(space.get_base_params(), 0) == objective.create_trial_recipe({}, 0)

    study = optuna.create_study(sampler=optuna.samplers.RandomSampler(0))
    recipes = {objective.create_recipe(study.ask(space.distributions).params) for _ in range(30)}
    assert len(recipes) > 25
