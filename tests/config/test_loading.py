import pytest

from kaggle_digits.config.loading import load_preset, load_recipe
from kaggle_digits.errors import DigitsError
from tests.support.training import TINY_SETTINGS


@pytest.mark.parametrize(
    ("file_name", "content", "expected_message"),
    [
        ("recipe.toml", b"network = []\nepochs = 1,5", "decimal points"),
        ("recipe.toml", "network = []".encode("utf-16"), "not UTF-8"),
        ("recipe.json", b'{"format": 99, "network": []}', "Upgrade"),
        ("recipe.toml", b"#" * 2**21, "limit of 1 MB"),
    ],
    ids=["comma", "utf-16", "newer", "large"],
)
def test_the_error_for_an_unreadable_recipe_file_names_the_cause(tmp_path, file_name, content, expected_message):
    (tmp_path / file_name).write_bytes(content)
    with pytest.raises(DigitsError, match=expected_message):
        load_recipe(tmp_path / file_name)


def test_a_recipe_file_may_have_a_bom_and_crlf_line_endings(tmp_path):
    recipe = load_preset("fast").changed(TINY_SETTINGS)
    (tmp_path / "recipe.toml").write_text(recipe.to_toml(), encoding="utf-8-sig", newline="\r\n")
    assert load_recipe(tmp_path / "recipe.toml") == recipe
