"""The wheel, installed outside the checkout with only its declared dependencies, at the versions that pip chooses."""

import json
import shutil
import subprocess
import sys
import zipfile
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.support.environments import create_virtual_environment, get_isolated_environ, run_packaging_command
from tests.support.paths import REPOSITORY_ROOT
from tests.support.real_submission import assert_one_scored_submission

PACKAGE_DIRECTORY = REPOSITORY_ROOT / "kaggle_digits"


@dataclass(frozen=True)
class InstalledPrograms:
    """Runs the programs of a virtual environment in a workspace."""

    environment_directory: Path
    workspace_directory: Path
    environ: dict[str, str]

    def run_program(self, program, *arguments):
        command = [self.environment_directory / "bin" / program, *arguments]
        process = subprocess.run(
            command, cwd=self.workspace_directory, env=self.environ, capture_output=True, text=True
        )
        assert process.returncode == 0, process.stdout + process.stderr
        return process.stdout

    def run_command(self, *arguments):
        """Run a `kaggle-digits` command, and return its JSON."""
        return json.loads(self.run_program("kaggle-digits", *arguments, "--json"))


@pytest.fixture(scope="module")
def wheel_path(tmp_path_factory):
    """A wheel that is built from a copy of the source, so that stale files in the checkout's build/ stay out."""
    directory = tmp_path_factory.mktemp("wheel")
    shutil.copytree(PACKAGE_DIRECTORY, directory / "kaggle_digits", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(REPOSITORY_ROOT / name, directory)
    run_packaging_command(sys.executable, "-m", "build", cwd=directory)
    (path,) = directory.glob("dist/*.whl")
    return path


@pytest.fixture(scope="module")
def environment_directory(wheel_path, tmp_path_factory):
    """An installation without constraints.txt, like a user's. It tests the version ranges in pyproject.toml."""
    directory = tmp_path_factory.mktemp("venv")
    create_virtual_environment(sys.executable, directory, wheel_path)
    return directory


@pytest.fixture
def programs(environment_directory, digit_recognizer_server, tmp_path):
    """The installed programs, signed in to the fake server, in a workspace whose path has a space and an accent."""
    workspace_directory = tmp_path / "mes données"
    workspace_directory.mkdir()
    environ = get_isolated_environ(**digit_recognizer_server.create_environ(tmp_path), KAGGLE_DIGITS_INPUT="data")
    programs = InstalledPrograms(environment_directory, workspace_directory, environ)
    imported_path = programs.run_program("python", "-c", "import kaggle_digits; print(kaggle_digits.__file__)")
    assert imported_path.startswith(str(environment_directory))
    return programs


def test_wheel_has_every_file_of_the_package(wheel_path):
    source_paths = [path for path in PACKAGE_DIRECTORY.rglob("[!.]*") if path.is_file() and path.suffix != ".pyc"]
    with zipfile.ZipFile(wheel_path) as archive:
        archived_names = {name for name in archive.namelist() if ".dist-info/" not in name}
    assert archived_names == {path.relative_to(REPOSITORY_ROOT).as_posix() for path in source_paths}
    assert {"kaggle_digits/py.typed", "kaggle_digits/config/presets/fast.toml"} < archived_names


def test_practice_competition_and_kernel(programs):
    programs.run_command("practice", "create")
    result = programs.run_command("go", "--preset", "fast")
    assert result["status"] == "complete"
    assert result["public_score"] > 0.96
    assert result["public_score"] in [row["score"] for row in programs.run_command("leaderboard")]
    assert programs.run_command("report", result["run"], "--out", "report.html")["report"].endswith("report.html")

    kernel = programs.run_command("kernel", "build", "--preset", "fast", "--set", "epochs=2", "--out", "kernel")
    programs.run_program("python", kernel["script"])
    assert programs.run_command("kernel", "pull", "--from", ".")["validation_accuracy"] > 0.9


def test_go_on_the_real_data(programs, digit_recognizer_server, public_labels):
    assert programs.run_command("go", "--preset", "fast")["status"] == "complete"
    assert_one_scored_submission(digit_recognizer_server, programs.workspace_directory, public_labels)
