import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest
from optuna.distributions import FloatDistribution

import kaggle_digits as kd
from kaggle_digits import DigitsError
from kaggle_digits.config.loading import load_preset
from tests.support.fake_kernels import execute_kernel
from tests.support.studies import load_optuna_study, run_search
from tests.support.training import TINY_SETTINGS

STUDY_NAME = "my rates"
STUDY_TEXT = '''# """; raise SystemExit("A comment ran") \\
recipe = "../tiny.toml"
cost.steps = 8
prune = false

[space]
learning_rate = { low = 0.003, high = 0.03, log = true }
'''


@dataclass
class StudyKernelRun:
    workspace: Path
    output_directory: Path
    local_trials: list


def list_trials(workspace, study_name=STUDY_NAME):
    """Return a study's trials without running any. The study is created if it does not exist."""
    return run_search(workspace, study_name, trials=0)["trials"]


def add_trial(workspace, log_loss):
    """Store a complete trial without starting a worker, which takes seconds."""
    study = load_optuna_study(workspace, STUDY_NAME)
    trial = study.ask({"learning_rate": FloatDistribution(0.003, 0.03, log=True)})
    trial.set_user_attr("seconds", {"train": 1.0})
    study.tell(trial, log_loss)


@pytest.fixture(scope="module")
def kernel_run(practice_workspace_template, tmp_path_factory):
    """A kernel that has run. The local study had two trials when the kernel was built, and has three now."""
    root = tmp_path_factory.mktemp("study")
    workspace = shutil.copytree(practice_workspace_template, root / "workspace")
    (workspace / "studies").mkdir()
    (workspace / "tiny.toml").write_text(load_preset("fast").changed(TINY_SETTINGS).to_toml())
    (workspace / f"studies/{STUDY_NAME}.toml").write_text("trials = 5\n" + STUDY_TEXT)
    list_trials(workspace)
    add_trial(workspace, 1.0)
    add_trial(workspace, 2.0)

    script_path = Path(kd.kernel_build(root / "kernel", study=STUDY_NAME, workspace=workspace)["script"])
    script_path.write_text(script_path.read_text().replace("MINUTES = 60", "MINUTES = None"))
    process = execute_kernel(script_path, root / "working", workspace / "data")
    assert process.returncode == 0, process.stderr
    add_trial(workspace, 3.0)
    return StudyKernelRun(workspace, root / "working", list_trials(workspace))


def test_a_kernel_continues_from_the_local_trials_and_a_pull_replaces_none(kernel_run):
    workspace = kernel_run.workspace
    results = [kd.kernel_pull(source=kernel_run.output_directory, workspace=workspace) for _ in range(2)]
    merged_trials = list_trials(workspace)

    assert [path.name for path in kernel_run.output_directory.iterdir()] == ["results.zip"]
    assert [(result["added"], result["trials"], result["new"]) for result in results] == [(3, 6, True), (0, 6, False)]
    assert merged_trials[:3] == kernel_run.local_trials
    assert [trial["base"] for trial in merged_trials] == [False, False, False, True, False, False]
    assert all(trial["state"] == "COMPLETE" for trial in merged_trials)
    assert (workspace / f"studies/{STUDY_NAME}.toml").read_text().endswith(STUDY_TEXT)


def test_a_different_study_with_the_same_name_is_not_modified(kernel_run, practice_workspace):
    (practice_workspace / "studies").mkdir()
    (practice_workspace / f"studies/{STUDY_NAME}.toml").write_text("[space]\nmomentum = { low = 0.5, high = 0.9 }\n")
    with pytest.raises(DigitsError, match=r"differs from .* --name"):
        kd.kernel_pull(source=kernel_run.output_directory, workspace=practice_workspace)
    assert not list(practice_workspace.glob("studies/*.db"))

    result = kd.kernel_pull(source=kernel_run.output_directory, name="renamed", workspace=practice_workspace)
    assert result["added"] == 5
    assert list_trials(practice_workspace, "renamed")[:2] == kernel_run.local_trials[:2]


def test_the_built_in_study_is_found_by_name(tmp_path):
    result = kd.kernel_build(tmp_path / "kernel", study=Path("quick"), workspace=tmp_path)
    assert "MINUTES = 60" in Path(result["script"]).read_text()


def test_a_pareto_study_gets_a_separate_name_on_kaggle(tmp_path):
    (tmp_path / "speed.toml").write_text('objective = "pareto"\n[space]\nwidth = { low = 0.5, high = 1 }\n')
    result = kd.kernel_build(tmp_path / "kernel", study=tmp_path / "speed.toml", workspace=tmp_path)
    assert "run_search('speed-kaggle'," in Path(result["script"]).read_text()


def test_a_study_with_its_own_data_or_with_a_preset_option_is_rejected(tmp_path):
    (tmp_path / "photos.toml").write_text('data = "photos"\n[space]\nwidth = { low = 0.5, high = 1 }\n')
    with pytest.raises(DigitsError, match="only the competition's data"):
        kd.kernel_build(tmp_path / "kernel", study=tmp_path / "photos.toml", workspace=tmp_path)
    with pytest.raises(DigitsError, match="no --preset"):
        kd.kernel_build(tmp_path / "kernel", "fast", study="quick", workspace=tmp_path)
    assert not (tmp_path / "kernel").exists()
