"""A submission that was made for other ids or another template is not reused, sent or inherited by an ensemble."""

import shutil
from dataclasses import replace

import pytest

import kaggle_digits as kd
from kaggle_digits.progress import Silent
from kaggle_digits.store.run import Run
from tests.support.id_columns import write_test_ids

REVERSED_IDS = range(200, 0, -1)


def test_a_submission_for_other_ids_is_not_sent_under_any_name(trained_workspace, tmp_path):
    submission_path = trained_workspace / "runs/one/submission.csv"
    copy_path = shutil.copy(submission_path, tmp_path / "copy.csv")
    test_path = trained_workspace / "data/test.csv"
    write_test_ids(trained_workspace, REVERSED_IDS)
    kd.predict("one", test_path, tmp_path / "current.csv", workspace=trained_workspace)

    for target in ("one", submission_path, copy_path):
        with pytest.raises(kd.DigitsError, match="stale"):
            kd.submit(target, force=True, workspace=trained_workspace)
    assert kd.scores(workspace=trained_workspace) == []
    assert kd.submit(tmp_path / "current.csv", workspace=trained_workspace)["run"] == "one"


def test_a_prediction_file_becomes_stale_when_the_ids_change(trained_workspace, tmp_path):
    test_path = trained_workspace / "data/test.csv"
    original_text = test_path.read_text()
    write_test_ids(trained_workspace, REVERSED_IDS)
    kd.predict("one", test_path, tmp_path / "out.csv", workspace=trained_workspace)
    test_path.write_text(original_text)
    with pytest.raises(kd.DigitsError, match="stale"):
        kd.submit(tmp_path / "out.csv", force=True, workspace=trained_workspace)


def test_equivalent_ids_and_reordered_rows_do_not_make_a_submission_stale(trained_workspace):
    write_test_ids(trained_workspace, range(200))
    template_path = trained_workspace / "data/sample_submission.csv"
    header, *rows = template_path.read_text().splitlines()
    template_path.write_text("\n".join([header, *reversed(rows)]))
    assert kd.submit("one", workspace=trained_workspace, progress=Silent())["public_score"] > 0.5


def test_an_ensemble_has_the_current_ids(trained_workspace):
    kd.ensemble(["one", "two"], "before", workspace=trained_workspace)
    write_test_ids(trained_workspace, REVERSED_IDS)
    kd.ensemble(["one", "two"], "after", workspace=trained_workspace)

    labels_before = Run(trained_workspace / "runs/before").read_submitted_labels()
    assert Run(trained_workspace / "runs/after").read_submitted_labels() == labels_before[::-1]
    assert kd.submit("after", dry_run=True, workspace=trained_workspace)["run"] == "after"


def test_runs_with_different_ids_for_other_test_images_are_not_combined(trained_workspace):
    (trained_workspace / "data/test.csv").unlink()
    run = Run(trained_workspace / "runs/two")
    replace(run.arrays, test_ids=run.arrays.test_ids[::-1]).write(run.directory / "arrays.npz")
    with pytest.raises(kd.DigitsError, match="different ids"):
        kd.ensemble(["one", "two"], workspace=trained_workspace)
