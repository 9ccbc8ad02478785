"""A search is killed while it creates its study and while it trains, and the same command completes it."""

import itertools
import json
import os
import resource
import shutil
import signal
import subprocess
import sys
import time

import psutil
import pytest

from tests.support.paths import FIXTURE_DIRECTORY
from tests.support.studies import filter_trials, run_search

SEARCH_COMMAND = [sys.executable, "-m", "kaggle_digits", "search", "shapes"]
KILL_MODES = ("kill the command", "kill the worker first", "terminate the command")
WORKER_EXIT_TIMEOUT_SECONDS = 20
MAX_FILE_BYTES = 40_000  # Less than an empty study's database.
# Runs the command line, and kills it after the SQL write whose index is the first argument.
KILL_AFTER_WRITE = """
import itertools, os, signal, sys
import sqlalchemy
from kaggle_digits.cli import main

kill_index = int(sys.argv.pop(1))
write_indices = itertools.count()

@sqlalchemy.event.listens_for(sqlalchemy.Engine, "after_cursor_execute")
def count_write(connection, cursor, statement, *_):
    if statement.split()[0] in ("CREATE", "INSERT", "UPDATE") and next(write_indices) == kill_index:
        os.kill(os.getpid(), signal.SIGKILL)

main()
"""


@pytest.fixture
def workspace(tmp_path):
    shutil.copytree(FIXTURE_DIRECTORY / "0.1.0/data", tmp_path / "data")
    (tmp_path / "studies").mkdir()
    study_text = (FIXTURE_DIRECTORY / "0.2.0/studies/shapes.toml").read_text()
    (tmp_path / "studies/shapes.toml").write_text("heartbeat = 1\n" + study_text)
    return tmp_path


def wait_until_exited(worker):
    deadline = time.monotonic() + WORKER_EXIT_TIMEOUT_SECONDS
    while worker.is_running() and worker.status() != psutil.STATUS_ZOMBIE:
        assert time.monotonic() < deadline, "A worker outlived its command."
        time.sleep(0.1)


def start_and_kill_search(workspace, kill_mode, delay_seconds):
    """Kill a search `delay_seconds` after it reports a finished trial, and return that trial's number."""
    command = [*SEARCH_COMMAND, "--trials=10000"]
    with subprocess.Popen(command, cwd=workspace, stderr=subprocess.PIPE, text=True) as process:
        trial_line = next(line for line in process.stderr if "complete" in line or "pruned" in line)
        time.sleep(delay_seconds)
        (worker,) = psutil.Process(process.pid).children()
        if kill_mode == "kill the worker first":
            worker.kill()
            next(line for line in process.stderr if psutil.Process(process.pid).children() != [worker])
        if kill_mode == "terminate the command":
            process.terminate()
        else:
            process.kill()
    wait_until_exited(worker)
    return int(trial_line.split()[1].rstrip(":"))


def test_a_study_survives_a_kill_after_each_write_that_creates_its_database(workspace):
    for write_index in itertools.count():
        command = [sys.executable, "-c", KILL_AFTER_WRITE, str(write_index), "search", "shapes", "--trials=0"]
        exit_code = subprocess.run(command, cwd=workspace, capture_output=True).returncode
        assert run_search(workspace, "shapes", trials=0)["trials"] == []
        if exit_code != -signal.SIGKILL:
            break
        (workspace / "studies/shapes.db").unlink()
    assert exit_code == 0
    assert write_index > 15


def test_a_study_survives_repeated_kills_during_its_trials(workspace):
    reported_numbers = {
        start_and_kill_search(workspace, kill_mode, delay_seconds=0.03 * index)
        for index, kill_mode in enumerate(KILL_MODES * 2)
    }

    finished_before = filter_trials(run_search(workspace, "shapes", trials=0), "COMPLETE", "PRUNED")
    result = run_search(workspace, "shapes", trials=len(finished_before) + 3)
    finished_after = filter_trials(result, "COMPLETE", "PRUNED")
    assert finished_after[: len(finished_before)] == finished_before
    assert len(finished_after) == len(finished_before) + 3
    assert reported_numbers <= {trial["number"] for trial in finished_before}
    assert len({json.dumps(trial["params"]) for trial in finished_after}) == len(finished_after)
    assert {trial["state"] for trial in result["trials"]} <= {"COMPLETE", "PRUNED", "FAIL"}


def test_a_database_that_cannot_grow_is_reported_and_stays_usable(workspace):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (MAX_FILE_BYTES, MAX_FILE_BYTES))

    process = subprocess.run(
        [*SEARCH_COMMAND, "--trials=2"],
        cwd=workspace,
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
        capture_output=True,
        text=True,
        preexec_fn=limit_file_size,
    )
    assert process.returncode == 1, process.stderr
    assert "Cannot use the study's database" in process.stderr
    assert len(run_search(workspace, "shapes", trials=2)["trials"]) == 2
