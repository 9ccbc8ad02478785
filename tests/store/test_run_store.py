"""Corrupt runs, run names, and reserved run directories."""

import shutil

import numpy as np
import pytest

import kaggle_digits as kd
from kaggle_digits.store import run_store
from tests.support.release_0_1_0 import copy_workspace


@pytest.fixture
def workspace(tmp_path):
    return copy_workspace(tmp_path)


def list_paths_except_locks(directory):
    return sorted(path for path in directory.rglob("*") if path.suffix != ".lock")


@pytest.mark.parametrize(
    ("record_text", "expected_error"),
    [('{"format": 99}', "Upgrade"), ('{"format": 1}', "corrupt"), ('{"form', "corrupt"), ("[]", "corrupt")],
)
def test_an_unreadable_run_leaves_the_others_usable(workspace, capsys, record_text, expected_error):
    copy_path = shutil.copy(workspace / "runs/first/submission.csv", workspace / "first.csv")
    for name in ("first", "mix"):
        (workspace / "runs" / name / "run.json").write_text(record_text)

    assert [row["run"] for row in kd.runs(workspace=workspace)] == ["second"]
    assert "The run first is left out" in capsys.readouterr().err
    assert kd.submit("second", again=True, workspace=workspace)["status"] == "complete"
    assert kd.validate(copy_path, workspace=workspace)["valid"]
    for target in ("first", copy_path):  # The overlap of the file's run cannot be checked.
        with pytest.raises(kd.DigitsError, match=expected_error):
            kd.submit(target, again=True, workspace=workspace)


@pytest.mark.parametrize(
    "corrupt_file",
    [
        pytest.param(lambda path: path.write_bytes(path.read_bytes()[:900]), id="truncated"),
        pytest.param(lambda path: np.savez(path, rows=[1]), id="missing arrays"),
        pytest.param(lambda path: path.unlink(), id="deleted"),
    ],
)
def test_the_error_names_corrupt_arrays(workspace, corrupt_file):
    corrupt_file(workspace / "runs/first/arrays.npz")
    with pytest.raises(kd.DigitsError, match=r"first/arrays\.npz"):
        kd.compare(["first", "second"], workspace=workspace)


@pytest.mark.parametrize("name", ["../x", "/x", "a/b", "..", ".partial", "", "first", "stopped"])
def test_a_path_or_a_used_name_is_rejected(workspace, name):
    expected_paths = list_paths_except_locks(workspace.parent)
    with pytest.raises(kd.DigitsError, match="--name"):
        kd.ensemble(["first", "second"], name, workspace=workspace)
    assert list_paths_except_locks(workspace.parent) == expected_paths


def test_a_reserved_directory_is_not_modified_until_it_is_released(workspace):
    with run_store.reserve_run_directory(workspace / "runs", "names", "") as partial_directory:
        (partial_directory / "work").write_text("unfinished")
        with pytest.raises(kd.DigitsError, match="another process"):
            kd.ensemble(["first", "second"], "names", workspace=workspace)
        with pytest.raises(kd.DigitsError, match="another process"):
            kd.train(recipe=workspace / "runs/first/recipe.json", name="names", workspace=workspace)
        assert (partial_directory / "work").read_text() == "unfinished"

    kd.ensemble(["first", "second"], "names", workspace=workspace)
    assert not (workspace / "runs/names/work").exists()
