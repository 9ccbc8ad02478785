import ast
import tomllib
from pathlib import Path

import pytest
from hypothesis import example, given, strategies

import kaggle_digits as kd
from kaggle_digits.config.loading import list_preset_names, load_preset
from kaggle_digits.kernels.spec import format_string_literal


def read_settings(script_path):
    """Return the values of the script's first two assignments, by name."""
    assignments = [node for node in ast.parse(script_path.read_text()).body if isinstance(node, ast.Assign)]
    return {node.targets[0].id: node.value.value for node in assignments[:2]}


@pytest.mark.parametrize("preset", list_preset_names())
def test_a_script_begins_with_the_complete_recipe(tmp_path, preset):
    script_path = Path(kd.kernel_build(tmp_path, preset, minutes=7.5, workspace=tmp_path)["script"])
    settings = read_settings(script_path)
    assert kd.Recipe.model_validate(tomllib.loads(settings["RECIPE"])) == load_preset(preset)
    assert settings["MINUTES"] == 7.5
    assert script_path.stat().st_size < 1_000_000


@given(strategies.text(strategies.characters() | strategies.sampled_from("\"'\\\n\r")))
@example('"""; import os #"')
def test_a_string_literal_evaluates_to_its_text(text):
    assert ast.literal_eval(format_string_literal(text)) == text
