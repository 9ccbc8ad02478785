import shutil

import pytest

from kaggle_digits import DigitsError
from kaggle_digits.store.workspace import Workspace
from tests.support.paths import REPOSITORY_ROOT


def test_a_fresh_clone_can_be_bound_to_any_competition_until_it_has_a_ledger(tmp_path):
    (tmp_path / "submissions").mkdir()
    shutil.copy(REPOSITORY_ROOT / "submissions/README.md", tmp_path / "submissions")
    assert not Workspace(tmp_path).is_used()

    (tmp_path / "submissions/ledger.jsonl").touch()
    with pytest.raises(DigitsError, match="belongs to digit-recognizer"):
        Workspace(tmp_path).check_available_for("kannada-mnist")
