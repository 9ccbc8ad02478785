from kaggle_digits.tuning import study_runner
from tests.support.studies import filter_trials, load_optuna_study, run_search, write_small_study


def test_a_failed_trial_or_a_worker_restart_does_not_stop_the_study(practice_workspace, monkeypatch):
    monkeypatch.setattr(study_runner, "MAX_COMPILATIONS_PER_WORKER", 2)
    space = "learning_rate = { choices = [0.01, 1e30] }\nwidth = { choices = [1, 2, 64] }"
    study_path = write_small_study(practice_workspace, space)
    study_path.write_text('objective = "pareto"\n' + study_path.read_text())
    run_search(practice_workspace, trials=0)
    study = load_optuna_study(practice_workspace)
    for learning_rate, width in ((1e30, 1), (0.01, 64), (0.01, 2), (0.01, 2)):
        study.enqueue_trial({"learning_rate": learning_rate, "width": width})

    result = run_search(practice_workspace, trials=3)
    diverged_trial, oversized_trial = filter_trials(result, "FAIL")
    assert "finite" in diverged_trial["problem"]
    assert "times the base recipe" in oversized_trial["problem"]
    assert len({trial["value"] for trial in filter_trials(result, "COMPLETE")}) == 3  # A repetition gets another seed.
    assert result["pareto"][0] == result["best"]["number"]
    assert len({trial.user_attrs["worker"] for trial in study.trials}) > 1


def test_the_time_limit_ends_a_long_trial(practice_workspace):
    study_path = write_small_study(practice_workspace)
    study_path.write_text(study_path.read_text().replace("steps = 40", "epochs = 100000"))
    result = run_search(practice_workspace, minutes=0.1)
    assert result["best"] is None
    assert filter_trials(result, "RUNNING", "COMPLETE") == []
