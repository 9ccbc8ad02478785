import itertools
import threading

import numpy as np
import pytest

from kaggle_digits.backend.devices import choose_device
from kaggle_digits.config.loading import load_preset
from kaggle_digits.training.call_pipeline import iterate_calls
from kaggle_digits.training.loop import TrainingLoop
from kaggle_digits.training.train_step import CompiledTrainStep, copy_to_device

TIMEOUT_SECONDS = 20


@pytest.fixture(scope="module")
def recipe():
    """An epoch has 250 steps, so it takes several calls."""
    return load_preset("fast").changed({"network": [], "batch_size": 4, "epochs": 2.2, "focus": 0})


@pytest.fixture(scope="module")
def train_step(recipe, digits):
    return CompiledTrainStep(recipe, copy_to_device(digits.pixels, digits.labels), 10, choose_device(recipe))


@pytest.mark.parametrize("settings", [{"average": 0.1}, {"focus": 0.5}, {"patience": 1}])
def test_each_yielded_state_equals_that_of_sequential_calls(recipe, train_step, digits, settings):
    loop = TrainingLoop(train_step, recipe.changed(settings), digits, np.arange(len(digits)))
    state, expected_state = loop.create_state(0), loop.create_state(0)
    speeds = itertools.cycle([1, 1.5])
    for call in iterate_calls(loop, state, choose_device(recipe), speeds, lambda _, final: final.step_count == 128):
        assert call.metrics == loop.run_steps(expected_state, call.speed)
        np.testing.assert_equal(vars(state) | {"train_state": None}, vars(expected_state) | {"train_state": None})
        assert np.array_equal(state.train_state.weights[0], expected_state.train_state.weights[0])
    assert loop.is_cycle_finished(expected_state)


def test_the_next_call_is_prepared_during_this_one_and_starts_before_it_is_read(recipe, train_step, digits):
    second_call_prepared, second_call_started = threading.Event(), threading.Event()

    class ObservedLoop(TrainingLoop):
        def prepare_call(self, state, speed, max_steps):
            if state.step_count:
                second_call_prepared.set()
            return super().prepare_call(state, speed, max_steps)

        def dispatch_call(self, call, train_state):
            if call.final_state.step_count > call.step_count:
                second_call_started.set()
            assert second_call_prepared.wait(TIMEOUT_SECONDS)
            return super().dispatch_call(call, train_state)

        def finish_call(self, state, call, dispatched_call):
            assert second_call_started.wait(TIMEOUT_SECONDS)
            return super().finish_call(state, call, dispatched_call)

    loop = ObservedLoop(train_step, recipe.changed({"focus": 0.5}), digits, np.arange(len(digits)))
    calls = iterate_calls(loop, loop.create_state(0), choose_device(recipe), itertools.repeat(1), lambda *_: False)
    assert sum(call.step_count for call in calls) == loop.total_steps
