"""Kills, full and read-only disks, and concurrent commands lose and corrupt nothing, and the next command succeeds."""

import hashlib
import io
import itertools
import os
import resource
import shutil
import signal
import subprocess
import sys
import zipfile

import pytest

import kaggle_digits as kd
from kaggle_digits.progress import Silent
from kaggle_digits.store.run import Run
from kaggle_digits.utils import files
from tests.support.cli_runner import CliRunner
from tests.support.fake_kaggle import FakeKaggleServer
from tests.support.paths import FIXTURE_DIRECTORY, REPOSITORY_ROOT

FIXTURE_WORKSPACE = FIXTURE_DIRECTORY / "0.1.0"
RECIPE_PATH = FIXTURE_WORKSPACE / "runs/first/recipe.json"
VALIDATION_COUNT = 24
MEMBER_COUNT = 2
TRAIN_COMMAND = ("train", "--recipe", RECIPE_PATH, "--set", f"seeds={MEMBER_COUNT}")
ENSEMBLE_COMMAND = ("ensemble", "first", "second")
INTERRUPTION_SCRIPT = REPOSITORY_ROOT / "tests/support/interruption_points.py"
COMMAND_TIMEOUT_SECONDS = 200
FILE_SIZE_LIMIT_BYTES = 500


@pytest.fixture
def fake_kaggle(monkeypatch, tmp_path):
    """A fake Kaggle server with the fixture workspace's data, for this process and its subprocesses."""
    archive_bytes = io.BytesIO()
    with zipfile.ZipFile(archive_bytes, "w") as archive:
        for path in (FIXTURE_WORKSPACE / "data").iterdir():
            archive.write(path, path.name)
    true_labels = files.read_json(FIXTURE_WORKSPACE / "practice/solution.json")["labels"]
    with FakeKaggleServer(archive_bytes.getvalue(), true_labels) as server:
        for name, value in server.create_environ(tmp_path).items():
            monkeypatch.setenv(name, value)
        monkeypatch.setenv("KAGGLE_DIGITS_TIMEOUT", "2")
        server.polls_before_score = 0
        server.daily_limit = 1000
        yield server


@pytest.fixture
def small_disk(tmp_path):
    """The mount point of a file system of 4 MB."""
    mount_point = tmp_path / "disk"
    mount_point.mkdir()
    run_as_root("mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs", mount_point)
    yield mount_point
    run_as_root("umount", "--lazy", mount_point)


def run_as_root(*command):
    if os.geteuid() != 0:
        command = ("sudo", "--non-interactive", *command)
    process = subprocess.run(command, capture_output=True, text=True)
    assert process.returncode == 0, f"This test needs the privilege to mount a tmpfs: {process.stderr}"


def create_workspace(parent_directory, *subdirectory_names):
    """Recreate a workspace from subdirectories of the fixture workspace, at a path with spaces and accents."""
    directory = parent_directory / "mes données [1]"
    shutil.rmtree(directory, ignore_errors=True)
    directory.mkdir()
    for name in subdirectory_names:
        shutil.copytree(FIXTURE_WORKSPACE / name, directory / name, ignore=shutil.ignore_patterns(".partial"))
    return directory


def hash_visible_files(directory):
    """Return the hash of each file that is not hidden, by relative path."""
    hashes = {}
    for path in directory.rglob("*"):
        relative_path = path.relative_to(directory)
        if path.is_file() and not any(part.startswith(".") for part in relative_path.parts):
            hashes[relative_path] = hashlib.sha256(path.read_bytes()).hexdigest()
    return hashes


def assert_data_is_complete(directory):
    assert hash_visible_files(directory / "data") == hash_visible_files(FIXTURE_WORKSPACE / "data")


def run_interruption_script(directory, *arguments):
    command = [sys.executable, "-P", str(INTERRUPTION_SCRIPT), *map(str, arguments)]
    return subprocess.run(command, cwd=directory, capture_output=True, text=True)


def kill_at_every_point(create_directory, *command):
    """Yield, for each interruption point of `command`, a workspace in which it was killed there."""
    for point_index in itertools.count():
        directory = create_directory()
        process = run_interruption_script(directory, "kill", point_index, *command)
        if process.returncode == 0:
            break
        assert process.returncode == -signal.SIGKILL, process.stderr
        yield directory
    assert point_index > 10


def snapshot_every_point(directory, *command):
    """Return, for each interruption point of `command`, a copy of the workspace as it was there."""
    snapshot_directory = directory.parent / "snapshots"
    process = run_interruption_script(directory, "snapshot", snapshot_directory, *command)
    assert process.returncode == 0, process.stderr
    return list(snapshot_directory.iterdir())


def run_concurrently(directory, *commands):
    """Start all `commands` in the workspace, and return their sorted exit codes."""
    processes = [CliRunner(directory, dict(os.environ)).start(*command) for command in commands]
    for process in processes:
        _, stderr = process.communicate(timeout=COMMAND_TIMEOUT_SECONDS)
        assert "Traceback" not in stderr, stderr
    return sorted(process.returncode for process in processes)


def assert_run_is_intact(directory, run_name, member_count=None):
    run = Run(directory / "runs" / run_name)
    assert kd.evaluate(run_name, workspace=directory)["count"] == VALIDATION_COUNT
    assert run.submission_path is not None
    assert kd.validate(run.submission_path, workspace=directory)["valid"]
    for model_path in run.directory.rglob("*.keras"):
        with zipfile.ZipFile(model_path) as archive:
            assert archive.testzip() is None
    assert not list(run.directory.rglob(".*"))
    if member_count is not None:
        assert len(run.record.members) == member_count
        assert len(list(run.directory.glob("members/*.keras"))) == member_count


def finish_training(directory, run_name):
    """Train the run unless it is finished, from its checkpoint if it has one."""
    if not (directory / "runs" / run_name).exists():
        kd.train(
            recipe=RECIPE_PATH,
            settings={"seeds": MEMBER_COUNT},
            name=run_name,
            resume=(directory / "runs/.partial" / run_name / "checkpoint.npz").exists(),
            workspace=directory,
            progress=Silent(),
        )
    assert_run_is_intact(directory, run_name, MEMBER_COUNT)


def run_operation(operation, directory):
    match operation:
        case "download":
            kd.download(workspace=directory)
        case "submit":
            kd.submit("first", workspace=directory)
        case "ensemble":
            kd.ensemble(["first", "second"], "new", workspace=directory)
        case "train":
            finish_training(directory, "new")


def test_download_killed_at_every_point(fake_kaggle, tmp_path):
    fake_kaggle.slug = "other"
    expected_hashes = hash_visible_files(FIXTURE_WORKSPACE / "data")
    for directory in kill_at_every_point(lambda: create_workspace(tmp_path), "download", "--competition", "other"):
        assert hash_visible_files(directory / "data").items() <= expected_hashes.items()
        kd.download("other", workspace=directory)
        assert_data_is_complete(directory)


def test_submit_killed_at_every_point(fake_kaggle, tmp_path):
    def reset_server_and_workspace():
        fake_kaggle.submissions.clear()
        return create_workspace(tmp_path, "data", "runs")

    for directory in kill_at_every_point(reset_server_and_workspace, "submit", "first"):
        try:
            kd.submit("first", workspace=directory)
        except kd.DigitsError as error:
            assert "already sent" in str(error)
        accepted_rows = [row for row in kd.scores(workspace=directory) if row["status"] != "error"]
        assert [(row["run"], row["public_score"]) for row in accepted_rows] == [("first", 0.6)]
        assert len(fake_kaggle.submissions) == 1
        assert not list(directory.glob("submissions/**/*.tmp"))


@pytest.mark.parametrize("command", [TRAIN_COMMAND, ENSEMBLE_COMMAND], ids=["train", "ensemble"])
def test_run_creation_interrupted_at_every_point(fake_kaggle, tmp_path, command):
    snapshots = snapshot_every_point(create_workspace(tmp_path, "data", "runs"), *command, "--name", "new")
    assert len(snapshots) > 15
    original_hashes = hash_visible_files(FIXTURE_WORKSPACE / "runs")
    for directory in snapshots:
        assert {run["run"] for run in kd.runs(workspace=directory)} - {"new"} == {"first", "second", "mix"}
        if command == TRAIN_COMMAND:
            finish_training(directory, "new")
        elif not (directory / "runs/new").exists():
            kd.ensemble(["first", "second"], "new", workspace=directory)
        assert_run_is_intact(directory, "new")
        assert hash_visible_files(directory / "runs").items() > original_hashes.items()


def test_practice_create_interrupted_at_every_point(fake_kaggle, tmp_path):
    source = FIXTURE_WORKSPACE / "data/train.csv"
    for directory in snapshot_every_point(create_workspace(tmp_path), "practice", "create", source):
        if not (directory / "workspace.json").exists():
            kd.practice_create(source, workspace=directory)
        kd.download(workspace=directory)
        with zipfile.ZipFile(directory / "practice/handout.zip") as handout:
            assert handout.read("data/test.csv") == (directory / "data/test.csv").read_bytes()
        assert kd.submit(directory / "data/sample_submission.csv", workspace=directory)["status"] == "complete"
    assert not fake_kaggle.calls


@pytest.mark.parametrize(
    ("operation", "step_kilobytes"), [("download", 4), ("submit", 4), ("ensemble", 12), ("train", 24)]
)
def test_disk_full_at_any_point(fake_kaggle, small_disk, operation, step_kilobytes):
    subdirectory_names = () if operation == "download" else ("data", "runs")
    expected_submission_count = 1 if operation == "submit" else 0
    padding_path = small_disk / "padding"
    for free_kilobytes in itertools.count(0, step_kilobytes):
        fake_kaggle.submissions.clear()
        directory = create_workspace(small_disk, *subdirectory_names)
        original_hashes = hash_visible_files(directory)
        padding_path.write_bytes(bytes(shutil.disk_usage(small_disk).free - 1024 * free_kilobytes))
        try:
            run_operation(operation, directory)
            break
        except kd.DigitsError as error:
            assert "No space left" in str(error)
        finally:
            padding_path.unlink()
        assert hash_visible_files(directory).items() >= original_hashes.items()
        assert not (directory / "runs/new").exists()

        run_operation(operation, directory)
        assert_data_is_complete(directory)
        assert len(fake_kaggle.submissions) == expected_submission_count
    assert free_kilobytes > step_kilobytes


def test_file_size_limit(fake_kaggle, tmp_path):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (FILE_SIZE_LIMIT_BYTES, FILE_SIZE_LIMIT_BYTES))

    directory = create_workspace(tmp_path, "data", "runs", "submissions")
    for command in (ENSEMBLE_COMMAND, ("submit", "first", "--again")):
        original_hashes = hash_visible_files(directory)
        process = subprocess.run(
            [sys.executable, "-B", "-m", "kaggle_digits", *command],
            cwd=directory,
            capture_output=True,
            text=True,
            preexec_fn=limit_file_size,
        )
        assert process.returncode == 1, process.stderr
        assert "Free some space" in process.stderr
        assert hash_visible_files(directory) == original_hashes
        assert CliRunner(directory, dict(os.environ))(*command).exit_code == 0


def test_read_only_workspace(fake_kaggle, small_disk, tmp_path):
    cli_runner = CliRunner(shutil.copytree(FIXTURE_WORKSPACE, small_disk / "workspace"), dict(os.environ))
    run_as_root("mount", "-o", "remount,ro", small_disk)
    reading_commands = [
        ("runs",),
        ("scores",),
        ("leaderboard",),
        ("compare", "first", "second"),
        ("evaluate", "first"),
        ("submit", "first", "--dry-run", "--again"),
        ("validate", "runs/first/submission.csv", "--fix", tmp_path / "fixed.csv"),
        ("predict", "first", "data/test.csv", "--out", tmp_path / "out.csv"),
    ]
    for command in reading_commands:
        result = cli_runner(*command)
        assert result.exit_code == 0, (command, result)
    for command in (TRAIN_COMMAND, ENSEMBLE_COMMAND, ("submit", "first", "--again"), ("practice", "close")):
        assert "Read-only file system. Use a directory" in cli_runner(*command, "--json").json["error"]


def test_concurrent_trainings(fake_kaggle, tmp_path):
    directory = create_workspace(tmp_path, "data")
    named_command = (*TRAIN_COMMAND, "--name", "same")
    assert run_concurrently(directory, TRAIN_COMMAND, TRAIN_COMMAND, named_command, named_command) == [0, 0, 0, 1]
    for run_name in ("custom-1", "custom-2", "same"):
        assert_run_is_intact(directory, run_name, MEMBER_COUNT)


def test_concurrent_ensembles(fake_kaggle, tmp_path):
    directory = create_workspace(tmp_path, "data", "runs")
    commands = [(*ENSEMBLE_COMMAND, "--name", "same"), ENSEMBLE_COMMAND] * 3
    assert run_concurrently(directory, *commands) == [0, 0, 0, 0, 1, 1]
    for run_name in ("same", "ensemble-1", "ensemble-2", "ensemble-3"):
        assert_run_is_intact(directory, run_name)


def test_concurrent_downloads(fake_kaggle, tmp_path):
    directory = create_workspace(tmp_path)
    commands = [("download",)] * 3
    assert run_concurrently(directory, *commands) == [0, 0, 0]
    assert_data_is_complete(directory)
    assert fake_kaggle.calls.count("archive.zip") == 1


def test_concurrent_submissions_of_different_teams(fake_kaggle, tmp_path):
    directory = shutil.copytree(FIXTURE_WORKSPACE, tmp_path / "workspace")
    teams = ["a", "b", "c", "d"]
    commands = [("submit", "first", "--team", team) for team in teams]
    assert run_concurrently(directory, *commands) == [0, 0, 0, 0]
    assert sorted(row["team"] for row in kd.leaderboard(workspace=directory)) == [*teams, "me"]
    assert len({row["ref"] for row in kd.scores(offline=True, workspace=directory)}) == 6
