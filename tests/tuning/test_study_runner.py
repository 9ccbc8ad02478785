import optuna
import pytest
from optuna.trial import TrialState

import kaggle_digits as kd
from tests.support.studies import load_optuna_study, run_search, write_small_study


def test_a_study_that_failed_to_start_can_be_edited_and_old_failures_do_not_stop_it(practice_workspace, monkeypatch):
    study_path = write_small_study(practice_workspace)
    with monkeypatch.context() as patch, pytest.raises(kd.DigitsError, match="KERAS_BACKEND"):
        patch.setenv("KERAS_BACKEND", "none")
        run_search(practice_workspace)
    study_path.write_text("seed = 1\n" + study_path.read_text())
    run_search(practice_workspace, trials=0)

    study = load_optuna_study(practice_workspace)
    for _ in range(30):
        study.add_trial(optuna.create_trial(state=TrialState.FAIL, user_attrs={"problem": "The disk is full."}))
    assert run_search(practice_workspace, trials=1)["best"]["base"]
