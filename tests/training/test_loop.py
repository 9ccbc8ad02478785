import pytest

import kaggle_digits as kd
from kaggle_digits.store.run import Run
from tests.support.training import train_tiny_run


def test_a_non_finite_loss_stops_the_run(practice_workspace):
    with pytest.raises(kd.DigitsError, match="finite"):
        train_tiny_run(practice_workspace, "diverging", {"learning_rate": 1e30})
    assert not list((practice_workspace / "runs").rglob("diverging"))


def test_early_stopping_ends_the_run_and_records_each_epoch(practice_workspace):
    network = [
        {"type": "conv", "filters": 8, "stride": 2, "norm": False},
        {"type": "norm", "relu": True},
        {"type": "pool", "stride": 1},
        {"type": "dense", "units": 32},
        {"type": "norm"},
    ]
    settings = {"network": network, "epochs": 200, "patience": 2, "decay": False}
    result = train_tiny_run(practice_workspace, "early", settings)

    history = Run(practice_workspace / "runs/early").record.history
    steps_per_epoch = 18  # 560 images in batches of 32.
    assert [point.step for point in history] == [steps_per_epoch * (epoch + 1) for epoch in range(len(history))]
    assert 3 <= len(history) < 50
    assert history[0].accuracy < 0.8 < history[-1].accuracy
    assert history[-1].validation_accuracy == pytest.approx(result["validation_accuracy"], abs=0.02)
    assert result["validation_count"] == 160
    assert result["validation_accuracy"] > 0.8
