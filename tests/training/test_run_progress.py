import pytest

from kaggle_digits.config.recipe import Recipe
from kaggle_digits.progress import Progress
from kaggle_digits.training.run_progress import NetworkWork, RunProgress


@pytest.mark.parametrize(("device_count", "expected_duration"), [(1, "4 min 50 s"), (2, "3 min 20 s")])
def test_the_expected_duration_is_said_once(capsys, device_count, expected_duration):
    work_by_network = [NetworkWork(5, 100, 0, 10, 0), NetworkWork(10, 100, 0, 0, 0)]
    run_progress = RunProgress(Progress(), Recipe(network=()), work_by_network, device_count)
    run_progress.report_duration_once(0, step_seconds=1, speed=1)
    run_progress.report_duration_once(1, step_seconds=7, speed=1)
    assert capsys.readouterr().err == f"Expecting the run to finish in about {expected_duration}.\n"
