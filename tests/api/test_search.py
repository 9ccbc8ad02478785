import json
import shutil
import socket
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

import pytest

import kaggle_digits as kd
from kaggle_digits.config.loading import load_preset, load_recipe
from kaggle_digits.store.run import Run
from kaggle_digits.tuning import study_config, worker_pool
from tests.support.paths import FIXTURE_DIRECTORY
from tests.support.studies import DEFAULT_SPACE, filter_trials, load_optuna_study, run_search, write_small_study

TRIAL_COUNT = 14


@pytest.fixture(scope="module")
def finished_search(practice_workspace_template, tmp_path_factory):
    """A workspace with a full, promoted study, and the result. The search ran under a path that a URL must escape."""
    workspace = shutil.copytree(practice_workspace_template, tmp_path_factory.mktemp("search") / "caf\u00e9 50%?")
    write_small_study(workspace)
    result = run_search(workspace, trials=TRIAL_COUNT, workers=2, promote=2)
    return workspace.rename(workspace.with_name("plain")), result


def test_two_workers_run_exactly_the_requested_number_of_distinct_trials(finished_search):
    workspace, result = finished_search
    assert len(result["trials"]) == len(filter_trials(result, "COMPLETE", "PRUNED")) == TRIAL_COUNT
    assert len({json.dumps(trial["params"]) for trial in result["trials"]}) == TRIAL_COUNT
    assert result["trials"][0]["params"] == {"muon_rate": 0.001, "augment.rotation": 12}
    assert result["best"]["value"] < result["trials"][0]["value"]
    assert filter_trials(result, "PRUNED")

    stored_trials = load_optuna_study(workspace).trials
    assert len({trial.user_attrs["worker"] for trial in stored_trials}) == 2
    assert {step for trial in stored_trials for step in trial.intermediate_values} == {30, 60}
    figure_names = {path.name for path in workspace.glob("studies/small/*.png")}
    assert figure_names == {"history.png", "importances.png", "pareto.png"}


def test_promotion_creates_runs_an_ensemble_and_the_recipe_of_the_winner(finished_search):
    workspace, result = finished_search
    assert [run["run"] for run in kd.runs(workspace=workspace)] == [*result["promoted"], result["ensemble"]]
    assert len(result["promoted"]) == 2
    assert result["better"] is True
    recipe = load_recipe(workspace / "studies/small" / Path(result["recipe"]).name)
    assert recipe == Run(workspace / "runs" / result["promoted"][0]).recipe
    assert recipe.epochs == 3


def test_a_full_study_starts_no_worker_and_retrains_no_run(finished_search, monkeypatch):
    workspace, result = finished_search
    monkeypatch.setattr(worker_pool, "WorkerProcess", None)
    second_result = run_search(workspace, trials=TRIAL_COUNT, promote=2)
    for key in ("trials", "promoted", "ensemble"):
        assert second_result[key] == result[key]


def test_different_data_a_different_space_or_a_newer_format_is_rejected(finished_search, tmp_path):
    workspace = shutil.copytree(finished_search[0], tmp_path / "copy")
    lines = (workspace / "data/train.csv").read_text().splitlines()
    (workspace / "fewer.csv").write_text("\n".join(lines[:-1]))
    with pytest.raises(kd.DigitsError, match="began with different data"):
        run_search(workspace, data=workspace / "fewer.csv")

    write_small_study(workspace, DEFAULT_SPACE.replace("20", "25"))
    with pytest.raises(kd.DigitsError, match=r"began with different space \(augment.rotation\)"):
        run_search(workspace)

    study = load_optuna_study(workspace)
    study.set_user_attr("kaggle_digits", study.user_attrs["kaggle_digits"] | {"format": 99})
    with pytest.raises(kd.DigitsError, match="Upgrade"):
        run_search(workspace)


def test_a_study_of_0_2_0_keeps_its_trials_and_its_base_recipe_when_the_preset_changes(tmp_path, monkeypatch):
    shutil.copytree(FIXTURE_DIRECTORY / "0.1.0/data", tmp_path / "data")
    shutil.copytree(FIXTURE_DIRECTORY / "0.2.0/studies", tmp_path / "studies")
    monkeypatch.setattr(study_config, "load_preset", lambda name: load_preset(name).changed({"momentum": 0.1}))
    result = run_search(tmp_path, "shapes", trials=3, promote=1)
    assert [trial["state"] for trial in result["trials"]] == ["COMPLETE"] * 3
    assert result["trials"][0]["params"] == {"muon_rate": 0.06, "network.dropout": 0}
    assert load_recipe(Path(result["recipe"])).momentum == 0.85


def test_the_optuna_command_lists_the_trials(finished_search):
    workspace, _ = finished_search
    command = [Path(sys.executable).with_name("optuna"), "trials", "--study-name=small", "--format=json"]
    listing = subprocess.run([*command, f"--storage=sqlite:///{workspace}/studies/small.db"], capture_output=True)
    assert len(json.loads(listing.stdout)) == TRIAL_COUNT


def test_the_dashboard_serves_the_trials(finished_search, cli_runner):
    workspace, _ = finished_search
    with socket.socket() as free_socket:
        free_socket.bind(("127.0.0.1", 0))
        port = free_socket.getsockname()[1]
    opener_without_proxy = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    server = cli_runner.start("dashboard", "--port", port, "--workspace", workspace)
    try:
        assert any("Listening on http://127.0.0.1" in line for line in server.stderr)
        time.sleep(0.5)
        with opener_without_proxy.open(f"http://127.0.0.1:{port}/api/studies/1") as response:
            assert len(json.load(response)["trials"]) == TRIAL_COUNT
    finally:
        server.kill()
