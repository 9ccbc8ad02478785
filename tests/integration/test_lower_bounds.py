"""The package works with the lowest version of each dependency that pyproject.toml admits."""

import json
import subprocess
import sys
import tomllib

import pytest
from packaging.requirements import Requirement

from tests.support.environments import create_virtual_environment, get_isolated_environ
from tests.support.paths import REPOSITORY_ROOT
from tests.support.studies import write_small_study

TESTED_EXTRAS = ("dashboard", "postgres")
WRITE_SOURCES_CODE = """
import io, pathlib
import inflate64, numpy, optuna_dashboard, pillow_heif, psycopg, pyarrow, pyarrow.parquet
from PIL import Image

pillow_heif.register_heif_opener()
rows = []
for index, pixels in enumerate(numpy.random.default_rng(0).integers(256, size=(4, 32, 32, 3), dtype="u1")):
    directory = pathlib.Path("photos", str(index % 2))
    directory.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(directory / f"{index}.heic")
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, "PNG")
    rows.append({"image": {"bytes": buffer.getvalue(), "path": f"{index}.png"}, "label": index % 2})
pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), "images.parquet")
"""


def list_lowest_requirements():
    """Return each dependency, pinned to its lower bound. Each must have one."""
    project = tomllib.loads((REPOSITORY_ROOT / "pyproject.toml").read_text())["project"]
    texts = project["dependencies"] + [
        text for name in TESTED_EXTRAS for text in project["optional-dependencies"][name]
    ]
    pinned_requirements = []
    for requirement in map(Requirement, texts):
        (lower_bound,) = (clause.version for clause in requirement.specifier if clause.operator == ">=")
        requirement.specifier &= f"=={lower_bound}"
        pinned_requirements.append(str(requirement))
    return pinned_requirements


@pytest.fixture(scope="module")
def python_path(tmp_path_factory):
    directory = tmp_path_factory.mktemp("lowest")
    create_virtual_environment(sys.executable, directory, "--only-binary", ":all:", *list_lowest_requirements())
    return directory / "bin/python"


@pytest.fixture
def run_python(python_path, fake_kaggle, tmp_path):
    """A function that runs the environment's Python on the checkout, in `tmp_path`, and returns the process."""
    environ = get_isolated_environ(**fake_kaggle.create_environ(tmp_path)) | {"PYTHONPATH": str(REPOSITORY_ROOT)}

    def run(*arguments, expected_exit_code=0):
        process = subprocess.run([python_path, *arguments], cwd=tmp_path, env=environ, capture_output=True, text=True)
        assert process.returncode == expected_exit_code, process.stdout + process.stderr
        assert "Traceback" not in process.stderr
        return process

    return run


def run_command(run_python, *arguments):
    """Run a `kaggle-digits` command, and return its JSON."""
    return json.loads(run_python("-m", "kaggle_digits", *arguments, "--json").stdout)


def test_a_practice_competition_a_search_and_a_report(run_python, tmp_path):
    run_command(run_python, "practice", "create")
    result = run_command(run_python, "go", "--preset", "fast", "--set", "epochs=1")
    assert result["public_score"] > 0.8

    write_small_study(tmp_path)
    trials = run_command(run_python, "search", "small", "--trials", "2", "--workers", "1")["trials"]
    assert [trial["state"] for trial in trials] == ["COMPLETE", "COMPLETE"]

    run_command(run_python, "report", result["run"], "--out", "report.html")
    assert result["run"] in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_parquet_and_heic_sources(run_python):
    run_python("-c", WRITE_SOURCES_CODE)
    for source in ("images.parquet", "photos"):
        assert run_command(run_python, "inspect", source)["classes"] == {"0": 2, "1": 2}


def test_the_kaggle_client_and_the_plain_output(run_python, fake_kaggle):
    fake_kaggle.fill_leaderboard([0.9])
    assert "0.90000" in run_python("-m", "kaggle_digits", "leaderboard").stdout
    assert "--preset" in run_python("-m", "kaggle_digits", "train", "--help").stdout
    process = run_python("-m", "kaggle_digits", "leaderboard", "--score", "1", "--score", "0", expected_exit_code=2)
    assert "more than once" in process.stderr
