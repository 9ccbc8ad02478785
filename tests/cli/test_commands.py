import shutil
import subprocess
import sys
import zipfile

import pytest

import kaggle_digits as kd
from kaggle_digits.store.workspace import Workspace
from tests.support.paths import REPOSITORY_ROOT


@pytest.mark.skipif(
    not (REPOSITORY_ROOT / ".venv/base.stamp").exists(), reason="The test needs the environment of `make setup`."
)
def test_make_demo_needs_no_account(cli_runner, fake_kaggle):
    del cli_runner.env["KAGGLE_KEY"]
    workspace = cli_runner.directory / "it's a $demo"
    process = subprocess.run(
        ["make", "demo", f"WORKSPACE={workspace}"], cwd=REPOSITORY_ROOT, env=cli_runner.env, capture_output=True
    )
    assert process.returncode == 0, process.stderr
    (entry,) = kd.scores(workspace=workspace)
    assert entry["public_score"] >= 0.97
    assert f"{entry['public_score']:.5f}" in process.stdout.decode()
    assert not fake_kaggle.calls


def test_local_commands_print_their_results_without_network_calls(cli_runner, fake_kaggle, trained_workspace):
    expected_outputs = {
        ("presets",): "default",
        ("presets", "fast"): "augment.rotation",
        ("runs",): "weak",
        ("evaluate", "one"): "95% interval",
        ("ensemble", "one", "weak"): "left out",
        ("predict", "one", trained_workspace / "data/test.csv", "--out", "out.csv"): "Wrote 200 labels",
        ("validate", "out.csv"): "is valid",
        ("submit", "out.csv"): "Public score",
        ("scores",): "Best public score",
        ("doctor",): "800 train images",
    }
    for command, expected_text in expected_outputs.items():
        result = cli_runner("--workspace", trained_workspace, *command)
        assert (result.exit_code, expected_text in result.stdout) == (0, True), result
    assert not fake_kaggle.calls


@pytest.mark.parametrize(
    ("command", "exit_code"),
    [
        (("train", "--bogus"), 2),
        (("submit",), 2),
        (("train",), 1),
        (("presets", "x"), 1),
        (("submit", "x"), 1),
        (("go", "-m", "x" * 401), 1),
    ],
)
def test_failures_have_an_exit_code_and_json(cli_runner, command, exit_code):
    result = cli_runner(*command, "--json")
    assert result.exit_code == exit_code
    assert result.json["error"] in result.stderr


def test_validate_fails_until_the_file_is_fixed(cli_runner, practice_workspace):
    cli_runner.directory = practice_workspace
    (practice_workspace / "mine.csv").write_text(
        (practice_workspace / "data/sample_submission.csv").read_text().lower()
    )
    assert cli_runner("validate", "mine.csv").exit_code == 1
    assert cli_runner("validate", "mine.csv", "--fix", "fixed.csv").exit_code == 0
    assert cli_runner("validate", "fixed.csv", "--json").json["valid"] is True


def test_the_zip_as_a_browser_saves_it_is_data(practice_workspace, tmp_path):
    (tmp_path / "data").mkdir()
    with zipfile.ZipFile(tmp_path / "data/digit-recognizer (1).zip", "w") as archive:
        for path in (practice_workspace / "data").iterdir():
            archive.write(path, path.name)
    (tmp_path / "data/mnist").mkdir()
    for other in ("test.bak.csv", "mnist/test.csv"):
        shutil.copy(practice_workspace / "data/train.csv", tmp_path / "data" / other)
    assert Workspace(tmp_path).load_table("test").digest == Workspace(practice_workspace).load_table("test").digest
    assert Workspace(tmp_path).load_template() == Workspace(practice_workspace).load_template()


def test_practice_create_rejects_a_workspace_with_data(practice_workspace, tmp_path):
    shutil.copytree(practice_workspace / "data", tmp_path / "data")
    with pytest.raises(kd.DigitsError, match="already has data"):
        kd.practice_create(workspace=tmp_path)


@pytest.mark.parametrize("name", ["one", "../outside", ".partial"])
def test_a_run_name_is_new_and_no_path(trained_workspace, name):
    with pytest.raises(kd.DigitsError, match="--name"):
        kd.train("fast", name=name, workspace=trained_workspace)


def test_importing_the_package_imports_no_heavy_library():
    script = "import sys, kaggle_digits; print(*sorted({'numpy', 'keras', 'kaggle', 'pydantic'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "\n"
