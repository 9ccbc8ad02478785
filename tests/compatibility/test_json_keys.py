"""Every key that release 0.2.0 returned is still returned. `json_keys.json` holds them, as that release gave them."""

import json
import shutil
import zipfile
from pathlib import Path

import pytest

import kaggle_digits as kd
from kaggle_digits.progress import Silent
from tests.support.cli_runner import CliRunner
from tests.support.fake_kernels import FakeKernelServer
from tests.support.paths import FIXTURE_DIRECTORY

FIXTURE = FIXTURE_DIRECTORY / "0.2.0-workspace"
RELEASED_KEYS = json.loads(Path(__file__).with_name("json_keys.json").read_text())
SETTINGS = {"network": [{"type": "conv", "filters": 2, "pool": 2}], "epochs": 1, "batch_size": 8}


def collect_key_paths(value, prefix=""):
    """Return the dotted path of every key in a JSON value. The items of a list share the list's path."""
    if isinstance(value, list):
        return {path for item in value for path in collect_key_paths(item, prefix)}
    if not isinstance(value, dict):
        return set()
    paths = {prefix + key for key in value}
    for key, child in value.items():
        paths |= collect_key_paths(child, f"{prefix}{key}.")
    return paths


def validate_faulty_file():
    Path("faulty.csv").write_text(Path("runs/second/submission.csv").read_text().lower())
    return kd.validate("faulty.csv", "fixed.csv")


def pull_kernel_run():
    with zipfile.ZipFile("results.zip", "w") as archive:
        for path in Path("runs/first").rglob("*"):
            archive.write(path)
    return kd.kernel_pull(source="results.zip", workspace="elsewhere")


COMMANDS = {
    "presets": kd.presets,
    "presets NAME": lambda: kd.presets("fast"),
    "train": lambda: kd.train("fast", settings=SETTINGS, progress=Silent()),
    "go": lambda: kd.go("fast", settings=SETTINGS, progress=Silent()),
    "ensemble": lambda: kd.ensemble(["first", "second"]),
    "search": lambda: kd.search("shapes", trials=0, promote=1, progress=Silent()),
    "doctor": kd.doctor,
    "inspect": kd.inspect,
    "predict": lambda: kd.predict("first", "data/test.csv"),
    "evaluate": lambda: kd.evaluate("second"),
    "runs": kd.runs,
    "compare": lambda: kd.compare(["first", "second"]),
    "report": lambda: kd.report("second"),
    "download": kd.download,
    "validate": validate_faulty_file,
    "submit": lambda: kd.submit("second"),
    "submit --dry-run": lambda: kd.submit("second", dry_run=True),
    "scores": kd.scores,
    "leaderboard": kd.leaderboard,
    "practice create": lambda: kd.practice_create("data/train.csv", workspace="course"),
    "practice grade": lambda: kd.practice_grade("entries"),
    "practice close": kd.practice_close,
    "kernel build": lambda: kd.kernel_build("kernel", "fast"),
    "kernel pull": pull_kernel_run,
}


def assert_has_released_keys(command, result):
    key_paths = collect_key_paths(json.loads(json.dumps(result)))
    assert set(RELEASED_KEYS[command]) - key_paths == set()


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_returns_its_released_keys(command, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(FIXTURE, tmp_path / "workspace"))
    assert_has_released_keys(command, COMMANDS[command]())


def test_the_remote_kernel_commands_print_their_released_keys(tmp_path):
    kd.kernel_build(tmp_path / "kernel", "fast", workspace=tmp_path)
    with FakeKernelServer() as server:
        run_command = CliRunner(tmp_path, server.create_environ(tmp_path))
        assert_has_released_keys("kernel push", run_command("kernel", "push", "kernel", "--json").json)
        assert_has_released_keys("kernel status", run_command("kernel", "status", "--json").json)
