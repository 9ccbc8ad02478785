"""Four workspaces share a study on a real PostgreSQL server, and the command in one of them is killed."""

import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import optuna
import pytest
from optuna.trial import TrialState

import kaggle_digits as kd
from kaggle_digits.tuning.storage import Database

PASSWORD = "h0rse-battery"
WORKSPACE_COUNT = 4
TRIAL_COUNT = 24
PARAM_COUNT = 3
LAST_PRUNING_STEP = 60
STUDY_TEXT = """
preset = "fast"
cost.steps = 100

[space]
muon_rate = { low = 0.02, high = 0.1, log = true }
augment.rotation = { low = 0, high = 20 }
network.dropout = { choices = [0, 0.1] }
"""


@pytest.fixture(scope="module")
def storage_url():
    """The URL of a temporary PostgreSQL server on the loopback interface."""
    bin_directory = max(Path("/usr/lib/postgresql").glob("*/bin"))
    user = "postgres" if os.geteuid() == 0 else None  # PostgreSQL does not run as root.
    with socket.socket() as free_socket:
        free_socket.bind(("127.0.0.1", 0))
        port = free_socket.getsockname()[1]
    with tempfile.TemporaryDirectory() as directory:
        Path(directory, "password").write_text(PASSWORD)
        if user:
            shutil.chown(directory, user)

        def run_program(name, *arguments):
            subprocess.run([bin_directory / name, "-D", "db", *arguments], cwd=directory, user=user, check=True)

        run_program("initdb", "--username=digits", "--auth=scram-sha-256", "--pwfile=password", "--encoding=UTF8")
        run_program("pg_ctl", "start", "--wait", "--log=log", f"--options=-h 127.0.0.1 -p {port} -k {directory}")
        try:
            yield f"postgresql://digits:{PASSWORD}@127.0.0.1:{port}/postgres"
        finally:
            run_program("pg_ctl", "stop", "--mode=immediate")


def start_search(workspace, storage_url):
    arguments = ["search", "shared.toml", f"--trials={TRIAL_COUNT}", f"--storage={storage_url}", "--json"]
    command = [sys.executable, "-m", "kaggle_digits", *arguments]
    return subprocess.Popen(command, cwd=workspace, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def wait_until_every_worker_is_early_in_a_trial(study, process):
    while True:
        assert process.poll() is None
        running_trials = [
            trial for trial in study.trials if trial.state == TrialState.RUNNING and len(trial.params) == PARAM_COUNT
        ]
        is_early = all(LAST_PRUNING_STEP not in trial.intermediate_values for trial in running_trials)
        if len(running_trials) == WORKSPACE_COUNT and is_early:
            return
        time.sleep(0.02)


def test_four_workspaces_share_a_study_and_survive_a_kill(storage_url, real_data_directory, tmp_path):
    workspaces = [tmp_path / f"machine-{index}" for index in range(WORKSPACE_COUNT)]
    for workspace in workspaces:
        (workspace / "data").mkdir(parents=True)
        shutil.copy(real_data_directory / "digit-recognizer.zip", workspace / "data")
        (workspace / "shared.toml").write_text(STUDY_TEXT)
    processes = [start_search(workspace, storage_url) for workspace in workspaces]
    killed_process, *other_processes = processes
    try:
        first_line = killed_process.stderr.readline()
        study = optuna.load_study(study_name="shared", storage=Database(storage_url).open_storage())
        wait_until_every_worker_is_early_in_a_trial(study, killed_process)
        killed_process.kill()
        outputs = [process.communicate(timeout=300) for process in processes]
    finally:
        for process in processes:
            process.kill()

    assert [process.returncode for process in other_processes] == [0, 0, 0], outputs
    trials = study.trials
    finished_trials = [trial for trial in trials if trial.state in (TrialState.COMPLETE, TrialState.PRUNED)]
    (killed_trial,) = [trial for trial in trials if trial not in finished_trials]
    assert len(finished_trials) == TRIAL_COUNT
    assert killed_trial.state == TrialState.FAIL
    assert len({json.dumps(trial.params, sort_keys=True) for trial in finished_trials}) == TRIAL_COUNT
    assert killed_trial.params in [trial.params for trial in finished_trials]
    assert len({trial.user_attrs["worker"] for trial in trials}) == WORKSPACE_COUNT
    assert all(len(json.loads(stdout)["trials"]) == TRIAL_COUNT + 1 for stdout, _ in outputs[1:])

    assert PASSWORD not in repr([first_line, outputs, trials, study.user_attrs])
    assert not any(PASSWORD.encode() in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())

    study_path = workspaces[0] / "shared.toml"
    kd.practice_create(workspace=tmp_path / "other")
    with pytest.raises(kd.DigitsError, match="different data"):
        kd.search(study_path, storage=storage_url, workspace=tmp_path / "other")
    study_path.write_text(STUDY_TEXT.replace("high = 20", "high = 30"))
    with pytest.raises(kd.DigitsError, match="different space"):
        kd.search(study_path, storage=storage_url, workspace=workspaces[0])
    with pytest.raises(kd.DigitsError, match="password authentication failed") as raised:
        kd.search(study_path, storage=storage_url.replace(PASSWORD, "wr0ng"), workspace=workspaces[0])
    assert "wr0ng" not in str(raised.value)
