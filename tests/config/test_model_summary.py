import pytest

from kaggle_digits.config.loading import load_preset
from kaggle_digits.config.model_summary import summarize_model
from kaggle_digits.errors import DigitsError


@pytest.mark.parametrize(
    ("settings", "expected_message"),
    [
        ({"network": [{"type": "dense", "units": 16384}] * 2}, "weights in one layer"),
        ({"network": [{"type": "dense", "units": 9000}] * 8}, "weights, and may have"),
        ({"network": [{"type": "dropout", "rate": 0.1}] * 1000}, "1,001 layers"),
        ({"network": [{"type": "conv", "filters": 4096}], "batch_size": 8192}, "outputs for one batch"),
        ({"network": [{"type": "global_pool"}, {"type": "conv", "filters": 4}]}, "flattened"),
    ],
)
def test_a_network_that_exceeds_a_limit_is_rejected_without_building_it(settings, expected_message):
    with pytest.raises(DigitsError, match=expected_message):
        summarize_model(load_preset("fast").changed(settings), (28, 28, 1), class_count=10)
