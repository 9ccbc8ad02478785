import pytest

import kaggle_digits as kd
from kaggle_digits.backend.devices import choose_device
from kaggle_digits.config.loading import load_preset
from tests.support.training import train_tiny_run


def test_a_missing_gpu_is_an_error_and_not_a_fallback(practice_workspace):
    if choose_device(load_preset("fast")).kind == "gpu":
        pytest.skip("This machine has a GPU.")
    with pytest.raises(kd.DigitsError, match="detects no GPU"):
        train_tiny_run(practice_workspace, settings={"device": "gpu"})
