"""Built kernels on the real data, with Kaggle's Python and library versions and without this package.

KAGGLE_PYTHON names a Python 3.12 interpreter. The tests create a virtual environment from it.
"""

import json
import os
import shutil
import subprocess
import zipfile
from pathlib import Path

import numpy as np
import pytest

import kaggle_digits as kd
from benchmarks.measure import compute_accuracy, read_labels
from kaggle_digits.store.run import Run
from kaggle_digits.store.workspace import Workspace
from tests.support.environments import ORIGINAL_ENVIRON, create_virtual_environment, get_isolated_environ
from tests.support.paths import REPOSITORY_ROOT
from tests.support.real_submission import MIN_FAST_PRESET_ACCURACY

REQUIREMENTS_PATH = REPOSITORY_ROOT / ".ci/kaggle-requirements.txt"
ENVIRONMENT_DIRECTORY = REPOSITORY_ROOT / "build/kaggle-image"
IMPORT_PROBE_SCRIPT = REPOSITORY_ROOT / "tests/support/import_probe.py"
KAGGLE_PYTHON_VERSION = "Python 3.12."
KAGGLE_LIBRARY_VERSIONS = (
    "tensorflow 2.20.",
    "keras 3.13.",
    "numpy 2.0.",
    "pandas 2.2.",
    "pydantic 2.12.",
    "pillow 11.3.",
)
LIBRARIES_MISSING_ON_KAGGLE = {"filelock", "jinja2", "kaggle", "kagglesdk", "matplotlib", "mlxtend", "typer"}
KERNEL_TIMEOUT_SECONDS = 600
MAX_CHANGED_PREDICTIONS = 14  # The two environments may compute in different precisions.
EXECUTE_NOTEBOOK_SCRIPT = """
import sys, nbclient, nbformat
for cell in nbclient.execute(nbformat.read(sys.argv[1], 4)).cells:
    print(*(output.get("text", "") for output in cell.get("outputs", [])))
"""


@pytest.fixture(scope="module")
def kaggle_python():
    """The interpreter of an environment like Kaggle's, which is reused until its requirements or its Python change."""
    base_python = ORIGINAL_ENVIRON.get("KAGGLE_PYTHON", "")
    assert shutil.which(base_python), f"KAGGLE_PYTHON must name a Python 3.12 interpreter, but got {base_python!r}."
    version = subprocess.check_output([base_python, "--version"], text=True)
    assert version.startswith(KAGGLE_PYTHON_VERSION), f"KAGGLE_PYTHON must be Python 3.12, but is {version}"

    stamp_path = ENVIRONMENT_DIRECTORY / "built-from"
    expected_stamp = f"{base_python}\n{version}{REQUIREMENTS_PATH.read_text()}"
    if not stamp_path.exists() or stamp_path.read_text() != expected_stamp:
        create_virtual_environment(base_python, ENVIRONMENT_DIRECTORY, "--requirement", REQUIREMENTS_PATH)
        stamp_path.write_text(expected_stamp)

    python = ENVIRONMENT_DIRECTORY / "bin/python"
    command = [str(python), "-P", "-c", "import kaggle_digits"]
    process = subprocess.run(command, env=get_isolated_environ(), capture_output=True, text=True)
    assert "No module named 'kaggle_digits'" in process.stderr
    return python


@pytest.fixture(scope="module")
def workspace_directory(real_data_directory, tmp_path_factory):
    directory = tmp_path_factory.mktemp("workspace")
    with zipfile.ZipFile(real_data_directory / "digit-recognizer.zip") as archive:
        archive.extractall(directory / "data")
    return directory


@pytest.fixture(scope="module")
def run_kernel(kaggle_python, workspace_directory, tmp_path_factory):
    def build_and_run_kernel(input_subdirectory, **build_options):
        """Run a kernel with the data in `input_subdirectory` of Kaggle's input, and return its output directory."""
        root = tmp_path_factory.mktemp("kaggle")
        input_directory = root / "input"
        data_link = input_directory / input_subdirectory
        data_link.parent.mkdir(parents=True)
        data_link.symlink_to(workspace_directory / "data")
        output_directory = root / "working"
        output_directory.mkdir()

        kernel = kd.kernel_build(root / "built", workspace=workspace_directory, **build_options)
        script_path = shutil.copy(kernel["script"], root)  # Kaggle runs the script without the files beside it.
        if build_options.get("notebook"):
            command = [kaggle_python, "-c", EXECUTE_NOTEBOOK_SCRIPT, script_path]
        else:
            command = [kaggle_python, script_path]
        environ = get_isolated_environ(
            KAGGLE_DIGITS_INPUT=str(input_directory),
            HOME=str(root),
            PATH=f"{kaggle_python.parent}{os.pathsep}{os.defpath}",
        )
        process = subprocess.run(
            command, cwd=output_directory, env=environ, capture_output=True, text=True, timeout=KERNEL_TIMEOUT_SECONDS
        )
        assert process.returncode == 0, process.stdout + process.stderr
        for version in (KAGGLE_PYTHON_VERSION, *KAGGLE_LIBRARY_VERSIONS):
            assert version in process.stdout
        return output_directory

    return build_and_run_kernel


def count_finished_trials(trials):
    return sum(trial["state"] in ("COMPLETE", "PRUNED") for trial in trials)


def test_every_module_compiles_and_imports_unless_a_library_is_missing(kaggle_python, tmp_path):
    package_directory = shutil.copytree(
        REPOSITORY_ROOT / "kaggle_digits", tmp_path / "kaggle_digits", ignore=shutil.ignore_patterns("__pycache__")
    )
    command = [kaggle_python, "-P", IMPORT_PROBE_SCRIPT, package_directory]
    process = subprocess.run(command, env=get_isolated_environ(), capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    missing_library_by_module = json.loads(process.stdout.splitlines()[-1])
    assert set(missing_library_by_module.values()) - {None} <= LIBRARIES_MISSING_ON_KAGGLE
    assert missing_library_by_module["kaggle_digits.kernels.entry_point"] is None


def test_script_and_notebook_produce_ordinary_runs(run_kernel, workspace_directory, public_labels):
    output_directories = [
        run_kernel("competitions/digit-recognizer", preset="fast"),
        run_kernel("digit-recognizer", preset="fast", settings={"seed": 1}, notebook=True),
    ]
    run_names = ["kernel-fast-1", "kernel-fast-2"]
    for directory, run_name in zip(output_directories, run_names, strict=True):
        assert sorted(os.listdir(directory)) == ["results.zip", "submission.csv"]
        assert compute_accuracy(directory / "submission.csv", public_labels) >= MIN_FAST_PRESET_ACCURACY
        assert kd.kernel_pull(source=directory, workspace=workspace_directory)["run"] == run_name

    local_result = kd.predict(run_names[0], workspace_directory / "data/test.csv", workspace=workspace_directory)
    kernel_labels = read_labels(output_directories[0] / "submission.csv")
    changed_count = sum(str(row["label"]) != kernel_labels[str(row["id"])] for row in local_result["predictions"])
    assert changed_count <= MAX_CHANGED_PREDICTIONS

    ensemble = kd.ensemble(run_names, workspace=workspace_directory)
    assert compute_accuracy(Path(ensemble["submission"]), public_labels) >= MIN_FAST_PRESET_ACCURACY
    assert kd.report(run_names[:1], workspace_directory / "report.html", workspace=workspace_directory)["report"]
    for run_name in (*run_names, ensemble["run"]):
        assert kd.submit(run_name, dry_run=True, workspace=workspace_directory)["run"] == run_name


def test_time_budget_selects_the_preset(run_kernel, workspace_directory, public_labels):
    result = kd.kernel_pull(source=run_kernel("digit-recognizer", minutes=1), workspace=workspace_directory)
    assert result["run"] == "kernel-timed-1"
    assert compute_accuracy(Path(result["submission"]), public_labels) >= 0.97


def test_pulled_study_continues_locally(run_kernel, workspace_directory, tmp_path):
    study_path = tmp_path / "brief.toml"
    study_path.write_text("cost.steps = 50\n[space]\nnetwork.depth = { low = 3, high = 4 }\n")
    output_directory = run_kernel("digit-recognizer", study=study_path, minutes=1)
    result = kd.kernel_pull(source=output_directory, workspace=workspace_directory)
    kernel_trials = kd.search("brief", trials=0, workspace=workspace_directory)["trials"]
    finished_count = count_finished_trials(kernel_trials)
    assert result["added"] == len(kernel_trials)
    assert finished_count >= 1

    all_trials = kd.search("brief", trials=finished_count + 1, workspace=workspace_directory)["trials"]
    assert all_trials[: len(kernel_trials)] == kernel_trials
    assert count_finished_trials(all_trials) == finished_count + 1


PREDICT_SCRIPT = """
import sys, keras, numpy as np
np.save("probabilities.npy", keras.saving.load_model(sys.argv[1]).predict(np.load("pixels.npy")))
"""


@pytest.mark.parametrize("run_name", ["one", "two"])
def test_a_model_that_was_saved_here_predicts_on_kaggles_keras(kaggle_python, trained_workspace, run_name):
    run = Run(trained_workspace / "runs" / run_name)
    np.save(trained_workspace / "pixels.npy", Workspace(trained_workspace).load_table("test").pixels)

    command = [kaggle_python, "-c", PREDICT_SCRIPT, run.directory / "model.keras"]
    subprocess.run(command, cwd=trained_workspace, env=get_isolated_environ(), check=True)

    assert np.load(trained_workspace / "probabilities.npy") == pytest.approx(run.arrays.test_probabilities, abs=1e-4)
