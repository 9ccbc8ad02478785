import json
import time

import pytest

from kaggle_digits.tuning import worker_pool
from kaggle_digits.tuning.worker_pool import WorkerProcess
from tests.support.studies import filter_trials, load_optuna_study, run_search, write_small_study


def test_the_same_command_resumes_immediately_after_a_kill(practice_workspace, cli_runner):
    write_small_study(practice_workspace)
    arguments = ("search", "small", "--trials", 6, "--workspace", practice_workspace, "--json")
    process = cli_runner.start(*arguments)
    assert any(line.startswith("Study small") for line in process.stderr)
    study = load_optuna_study(practice_workspace)
    while not any("muon_rate" in trial.params for trial in study.trials):
        time.sleep(0.02)
    process.kill()
    process.communicate()
    study.ask()  # A trial whose worker died before its first heartbeat.
    assert [trial.state.name for trial in study.trials] == ["RUNNING"] * 2

    result = cli_runner(*arguments).json
    finished_trials = filter_trials(result, "COMPLETE", "PRUNED")
    assert [trial["number"] for trial in filter_trials(result, "FAIL")] == [0, 1]
    assert len(result["trials"]) == 8
    assert len(finished_trials) == 6
    assert sum(trial["base"] for trial in finished_trials) == 1
    assert len({json.dumps(trial["params"]) for trial in finished_trials}) == 6


def test_each_visible_gpu_gets_a_worker(practice_workspace, monkeypatch):
    assigned_gpu_ids = []

    def start_worker(config, gpu_id):
        assigned_gpu_ids.append(gpu_id)
        if len(assigned_gpu_ids) == 2:
            raise KeyboardInterrupt
        return WorkerProcess(config, None)

    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "2,5")
    monkeypatch.setattr(worker_pool, "WorkerProcess", start_worker)
    write_small_study(practice_workspace)
    with pytest.raises(KeyboardInterrupt):
        run_search(practice_workspace)
    assert assigned_gpu_ids == ["2", "5"]
