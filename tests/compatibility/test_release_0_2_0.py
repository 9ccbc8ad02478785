"""What release 0.2.0 stored opens whole, and work on it continues."""

import json
import shutil

import pytest

import kaggle_digits as kd
from kaggle_digits.progress import Silent
from tests.support.cli_runner import CliRunner
from tests.support.fake_kernels import FakeKernelServer
from tests.support.paths import FIXTURE_DIRECTORY
from tests.support.stored_confidences import get_stored_confidences

FIXTURE = FIXTURE_DIRECTORY / "0.2.0-workspace"


@pytest.fixture
def workspace(tmp_path):
    return shutil.copytree(FIXTURE, tmp_path / "workspace")


def read_ledger(workspace):
    return [json.loads(line) for line in (workspace / "submissions/ledger.jsonl").read_text("utf-8").splitlines()]


def test_runs_keep_their_accuracies_and_scores(workspace):
    listed = {run["run"]: (run["validation_accuracy"], run["public_score"]) for run in kd.runs(workspace=workspace)}
    assert listed == {"first": (8 / 28, 0.375), "second": (22 / 28, 0.75), "mix": (22 / 28, 0.75)}
    assert kd.evaluate("second", workspace=workspace)["accuracy"] == 22 / 28
    assert kd.compare(["first", "second"], workspace=workspace)[1]["recipe"].keys() == {"seed", "snapshots", "tta"}


@pytest.mark.parametrize("name", ["second", "mix"])
def test_a_saved_model_repeats_its_stored_predictions(workspace, name):
    header_and_rows = (workspace / "data/test.csv").read_text().splitlines(keepends=True)[:11]
    (workspace / "subset.csv").write_text("".join(header_and_rows))
    predictions = kd.predict(name, workspace / "subset.csv", workspace=workspace)["predictions"]
    expected_confidences = get_stored_confidences(workspace, name)[:10]
    assert [row["confidence"] for row in predictions] == pytest.approx(expected_confidences, abs=1e-4)


def test_an_interrupted_run_resumes_and_joins_an_ensemble(workspace):
    first_member = (workspace / "runs/.partial/stopped/members/00.npz").read_bytes()
    assert kd.train(resume=True, workspace=workspace, progress=Silent())["run"] == "stopped"

    record = json.loads((workspace / "runs/stopped/run.json").read_text())
    assert [(point["network"], point["step"]) for point in record["history"]] == [(0, 64), (0, 72), (1, 64), (1, 72)]
    assert (workspace / "runs/stopped/members/00.npz").read_bytes() == first_member
    assert kd.ensemble(["mix", "stopped"], workspace=workspace)["validation_count"] == 28


def test_the_ledger_keeps_every_value_when_it_grows(workspace):
    stored_entries = read_ledger(workspace)
    with pytest.raises(kd.DigitsError, match="already sent"):
        kd.submit("first", workspace=workspace)
    assert kd.submit("second", workspace=workspace)["public_score"] == 0.75

    *kept_entries, _ = read_ledger(workspace)
    for kept, stored in zip(kept_entries, stored_entries, strict=True):
        assert kept.items() >= stored.items()


def test_the_practice_competition_keeps_its_teams_and_limit(workspace):
    assert kd.scores(workspace=workspace)[0]["allowance_left"] in (8, 9)  # 8 on the day that the fixture was written.
    final_rows = kd.practice_close(workspace=workspace)
    assert {row["team"]: row["public_score"] for row in final_rows} == {"Blue": 0.75, "me": 0.375, "Red": 0.375}


def test_the_study_keeps_its_trials_and_continues(workspace):
    trials = kd.search("shapes", trials=4, workers=1, workspace=workspace, progress=Silent())["trials"]
    assert [trial["value"] for trial in trials[:3]] == pytest.approx([0.95381, 0.95315, 0.95522], abs=1e-5)
    assert len(trials) == 4


def test_the_last_pushed_kernel_is_still_the_default(tmp_path):
    shutil.copy(FIXTURE / "kernel.json", tmp_path)
    with FakeKernelServer() as server:
        server.sessions["learner/kaggle-digits-fast"] = [("COMPLETE", {}, "")] * 3
        status = CliRunner(tmp_path, server.create_environ(tmp_path))("kernel", "status", "--json").json
    assert (status["kernel"], status["version"]) == ("learner/kaggle-digits-fast", 3)
