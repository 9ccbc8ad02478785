import json
import shutil
from pathlib import Path

import pytest

import kaggle_digits as kd
from kaggle_digits.kernels import entry_point
from tests.support.cli_runner import CliRunner
from tests.support.fake_kernels import execute_kernel
from tests.support.kernel_results import KERNEL_NAME


def test_a_pushed_kernel_trains_its_edited_recipe_and_is_pulled_as_a_run(kernel_server, practice_workspace, tmp_path):
    working_directory = tmp_path / "working"

    def run_kernel(code):
        (tmp_path / "script.py").write_text(code)
        process = execute_kernel(tmp_path / "script.py", working_directory, practice_workspace / "data")
        assert process.returncode == 0, process.stderr
        return "COMPLETE", {path.name: path.read_bytes() for path in working_directory.iterdir()}, process.stdout

    kernel_server.run_kernel = run_kernel
    kernel_server.pending_statuses = ["QUEUED", "QUEUED", "RUNNING"]
    shutil.copytree(practice_workspace / "data", "data")
    script_path = Path("kernel/kernel.py")
    script_path.write_text(script_path.read_text().replace("epochs = 4.0", "epochs = 3"))
    cli_runner = CliRunner(Path.cwd(), kernel_server.create_environ(tmp_path) | {"KAGGLE_DIGITS_TIMEOUT": "200"})
    assert cli_runner("kernel", "push", "kernel", "--json").json["version"] == 1
    cli_runner.env["KAGGLE_DIGITS_TIMEOUT"] = "1"
    assert f"{KERNEL_NAME}: queued" in cli_runner("kernel", "status").stdout
    pull = cli_runner("kernel", "pull", "--wait")

    (push_request,) = kernel_server.pushes
    expected_fields = {
        "slug": KERNEL_NAME,
        "isPrivate": True,
        "enableInternet": False,
        "machineShape": "NvidiaTeslaT4",
        "competitionDataSources": ["digit-recognizer"],
    }
    assert push_request.items() >= expected_fields.items()
    assert sorted(path.name for path in working_directory.iterdir()) == ["results.zip", "submission.csv"]
    assert "is running" in pull.stderr
    assert "submit kernel-custom-1" in pull.stdout

    run_directory = Path("runs/kernel-custom-1")
    assert json.loads((run_directory / "recipe.json").read_text())["epochs"] == 3
    assert (run_directory / "submission.csv").read_bytes() == (working_directory / "submission.csv").read_bytes()
    assert "tensorflow 2." in (run_directory / "kernel.log").read_text()
    assert kd.evaluate(run_directory.name)["accuracy"] > 0.7
    assert kd.submit(run_directory.name, dry_run=True)["run"] == run_directory.name


@pytest.mark.parametrize("relative_path", ["competitions/letters", "letters", "."])
def test_the_data_is_found_in_each_input_layout(practice_workspace, tmp_path, monkeypatch, relative_path):
    input_root = tmp_path / "input"
    monkeypatch.setenv("KAGGLE_DIGITS_INPUT", str(input_root))
    with pytest.raises(SystemExit, match="accept the rules of letters"):
        entry_point.run_training("", None, "letters", None, {})
    shutil.copytree(practice_workspace / "data", input_root / relative_path)
    assert entry_point.find_input_directory("letters") == input_root / relative_path
