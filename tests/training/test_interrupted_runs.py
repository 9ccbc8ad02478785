import shutil

import pytest

from kaggle_digits.errors import DigitsError
from kaggle_digits.training.interrupted_runs import list_interrupted_runs
from tests.support.paths import FIXTURE_DIRECTORY


@pytest.mark.parametrize("text", ['{"form', '{"format": 1}'])
def test_a_corrupt_job_file_raises_only_if_its_run_is_named(tmp_path, text):
    shutil.copytree(FIXTURE_DIRECTORY / "0.2.0-workspace/runs/.partial/stopped", tmp_path / ".partial/stopped")
    (tmp_path / ".partial/corrupt").mkdir()
    (tmp_path / ".partial/corrupt/job.json").write_text(text)

    assert [run.name for run in list_interrupted_runs(tmp_path)] == ["stopped"]
    with pytest.raises(DigitsError, match=r"job\.json is corrupt"):
        list_interrupted_runs(tmp_path, "corrupt")
