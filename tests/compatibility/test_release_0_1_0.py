"""The runs, the ledger and the practice competition that release 0.1.0 stored still open and can be extended."""

import pytest

import kaggle_digits as kd
from kaggle_digits.progress import Silent
from kaggle_digits.store.run import Run
from tests.support.practice import select_columns
from tests.support.release_0_1_0 import copy_workspace
from tests.support.stored_confidences import get_stored_confidences
from tests.support.submitting import read_ledger


@pytest.fixture
def workspace(tmp_path):
    return copy_workspace(tmp_path)


def test_the_runs_can_be_listed_evaluated_compared_and_ensembled(workspace):
    scores = {row["run"]: (row["validation_accuracy"], row["public_score"]) for row in kd.runs(workspace=workspace)}
    assert scores == {"first": (0.75, 0.6), "second": (0.75, None), "mix": (17 / 24, 0.6)}
    assert kd.evaluate("first", workspace=workspace)["accuracy"] == 0.75
    assert kd.compare(["first", "second"], workspace=workspace)[1]["recipe"].keys() == {"seed"}
    assert kd.ensemble(["mix", "second"], workspace=workspace)["validation_count"] == 24


def test_the_models_reproduce_the_stored_probabilities(workspace):
    header, *rows = (workspace / "data/test.csv").read_text().splitlines(keepends=True)
    (workspace / "subset.csv").write_text("".join([header, *rows[:10]]))
    for name in ("first", "mix"):
        predictions = kd.predict(name, workspace / "subset.csv", workspace=workspace)["predictions"]
        expected_confidences = get_stored_confidences(workspace, name)[:10]
        assert [row["confidence"] for row in predictions] == pytest.approx(expected_confidences, abs=1e-4)


def test_an_interrupted_run_resumes(workspace):
    finished_member = (workspace / "runs/.partial/stopped/members/00.npz").read_bytes()
    assert kd.train(resume=True, workspace=workspace, progress=Silent())["run"] == "stopped"
    assert len(Run(workspace / "runs/stopped").record.members) == 2
    assert (workspace / "runs/stopped/members/00.npz").read_bytes() == finished_member


def test_the_ledger_and_the_practice_competition_accept_new_submissions(workspace):
    stored_entries = read_ledger(workspace)
    with pytest.raises(kd.DigitsError, match="already sent"):
        kd.submit("first", workspace=workspace)
    assert kd.submit("first", again=True, team="Other", workspace=workspace)["public_score"] == 0.6

    for entry, stored_entry in zip(read_ledger(workspace)[:2], stored_entries, strict=True):
        assert entry.items() >= stored_entry.items()
    assert kd.scores(workspace=workspace)[0]["message"] == 'première, "quoted"'
    final_ranking = kd.practice_close(workspace=workspace)
    assert select_columns(final_ranking, "team", "score", "public_score") == [("me", 0.6, 0.6), ("Other", 0.6, 0.6)]
