import numpy as np

from kaggle_digits.config.loading import load_preset
from kaggle_digits.training.schedules import create_cycles


def test_cycles_divide_the_steps_and_each_decays_to_zero():
    recipe = load_preset("fast").changed({"epochs": 10, "snapshots": 3, "restart_share": 0.4})
    cycles = create_cycles(recipe, 12_800)
    assert [cycle.step_count for cycle in cycles] == [600, 200, 200]
    rates_by_cycle = [cycle.compute_rates(np.arange(cycle.step_count), warmup=0.05) for cycle in cycles]
    assert [rates.max() for rates in rates_by_cycle] == [1, 0.5, 0.5]
    assert all(0 < rates[-1] < 0.01 for rates in rates_by_cycle)
