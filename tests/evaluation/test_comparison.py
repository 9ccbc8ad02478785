import json

import pytest

import kaggle_digits as kd
from kaggle_digits.progress import Silent
from kaggle_digits.store.run import Run
from tests.support.training import train_tiny_run


def test_compare_finds_a_significant_difference_and_the_differing_settings(trained_workspace):
    public_score = kd.submit("one", workspace=trained_workspace, progress=Silent())["public_score"]

    one, two, weak = kd.compare(["one", "two", "weak"], workspace=trained_workspace)

    assert (one["public_score"], two["public_score"], one["p_value"]) == (public_score, None, None)
    assert (weak["significant"], weak["shared_count"], weak["baseline"]) == (True, 160, "one")
    assert weak["difference"] == pytest.approx(weak["validation_accuracy"] - one["validation_accuracy"])
    assert set(weak["recipe"]) == {"epochs", "muon_rate", "snapshots", "tta", "seed"}
    assert (one["recipe"]["seed"], two["recipe"]["seed"]) == (0, 1)

    baseline_labels = Run(trained_workspace / "runs/one").read_submitted_labels()
    weak_labels = Run(trained_workspace / "runs/weak").read_submitted_labels()
    expected_count = sum(first != second for first, second in zip(baseline_labels, weak_labels, strict=True))
    assert weak["test_disagreements"] == expected_count > 0


def test_images_are_matched_by_fingerprint_and_not_by_index(trained_workspace):
    header, *lines = (trained_workspace / "data/train.csv").read_text().splitlines(keepends=True)
    (trained_workspace / "reversed.csv").write_text("".join([header, *lines[::-1]]))
    train_tiny_run(trained_workspace, "reversed", {"holdout": 0.1}, data=trained_workspace / "reversed.csv")
    train_tiny_run(trained_workspace, "all", {"epochs": 0.1, "holdout": 0})

    _, reversed_row, no_holdout_row = kd.compare(["one", "reversed", "all"], workspace=trained_workspace)

    assert reversed_row["shared_count"] == 80
    assert reversed_row["shared_accuracy"] == reversed_row["validation_accuracy"]
    assert reversed_row["wins"] + reversed_row["losses"] < 20
    assert (no_holdout_row["significant"], no_holdout_row["test_count"]) == (None, 200)


def test_key_missing_from_an_older_recipe_is_not_a_difference(trained_workspace):
    path = trained_workspace / "runs/two/recipe.json"
    stored_recipe = json.loads(path.read_text())
    del stored_recipe["width"]
    path.write_text(json.dumps(stored_recipe))
    assert "width" not in kd.compare(["one", "two"], workspace=trained_workspace)[0]["recipe"]


def test_command_prints_which_differences_are_significant(cli_runner, trained_workspace):
    kd.ensemble(["one", "two"], "mix", workspace=trained_workspace)
    stdout = cli_runner("compare", "one", "weak", "mix", "--workspace", trained_workspace).stdout
    assert "one is better than weak" in stdout
    assert "mix does not differ significantly from one" in stdout
    assert "muon_rate" in stdout
