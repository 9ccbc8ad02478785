"""Measure what compiling, training and predicting cost on this machine."""

import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import numpy as np

from kaggle_digits.backend.devices import Device, choose_device
from kaggle_digits.backend.lazy_modules import ops
from kaggle_digits.config.recipe import Recipe
from kaggle_digits.data.dataset import ImageDataset
from kaggle_digits.inference.predictor import Predictor
from kaggle_digits.training.device_pool import StopSignal
from kaggle_digits.training.loop import LoopState, TrainingLoop
from kaggle_digits.training.train_step import MAX_STEPS_PER_CALL, CompiledTrainStep, copy_to_device

MATMUL_REPEAT_COUNT = 4
PROBE_STEP_COUNT = 2
TIMED_TRAINING_SECONDS = 0.3
MIN_TIMED_STEPS = 2
TIMING_SPEED = 1e-3  # So slow that the timed steps do not reach the end of a cycle.
TIMED_PREDICTION_BATCH_COUNT = 9
SAVES_PER_MEMBER = 4  # The cost of saving a member and adding it to the run's model, in saves of its model.


class StepCost(NamedTuple):
    compile_seconds: float
    step_seconds: float


class DeviceCosts(NamedTuple):
    step_seconds: list[float]  # One for each architecture.
    member_seconds: float  # To predict with one member and save it.


def measure_seconds(function: Callable[[], object]) -> float:
    """Return how long a call of `function` takes."""
    start_time = time.monotonic()
    function()
    return time.monotonic() - start_time


def measure_matmul_flops(device: Device, matrix_size: int) -> float:
    """Return the FLOP/s of multiplying two square matrices of `matrix_size` rows on `device`, in its precision."""
    with device.activate():
        matrix = ops.cast(np.random.default_rng(0).random((matrix_size, matrix_size), np.float32), device.precision)
        seconds = min(
            measure_seconds(lambda: ops.convert_to_numpy((matrix @ matrix)[0, :1])) for _ in range(MATMUL_REPEAT_COUNT)
        )
    return 2 * matrix_size**3 / seconds


def choose_timed_step_count(
    loop: TrainingLoop, state: LoopState, target_seconds: float, min_steps: int, speed: float = 1
) -> int:
    """Compile the train step of `loop`, and return how many steps a call needs to last about `target_seconds`.

    Args:
        loop: The loop that will be timed.
        state: A network to discard afterwards, which takes a few steps here.
        target_seconds: The duration of the call that will be timed.
        min_steps: The lowest result. The highest is `MAX_STEPS_PER_CALL`.
        speed: How many scheduled steps each step advances.
    """
    loop.run_steps(state, speed, max_steps=1)
    probe_seconds = measure_seconds(lambda: loop.run_steps(state, speed, PROBE_STEP_COUNT))
    return int(np.clip(target_seconds / probe_seconds * PROBE_STEP_COUNT, min_steps, MAX_STEPS_PER_CALL))


def create_standalone_loop(recipe: Recipe, dataset: ImageDataset, device: Device) -> TrainingLoop:
    """Return a loop over all of `dataset`, with a train step of its own. `device` must be active."""
    assert dataset.labels is not None
    train_step = CompiledTrainStep(recipe, copy_to_device(dataset.pixels, dataset.labels), len(dataset.classes), device)
    return TrainingLoop(train_step, recipe, dataset, np.arange(len(dataset)))


def measure_step_cost(recipe: Recipe, dataset: ImageDataset) -> StepCost:
    """Compile and time the train step of the first architecture of `recipe`, on the device that it chooses."""
    device = choose_device(recipe)
    with device.activate():
        loop = create_standalone_loop(recipe, dataset, device)
        compile_seconds = measure_seconds(lambda: loop.run_steps(loop.create_state(0), max_steps=1))
        return StepCost(compile_seconds, measure_seconds_per_step(loop))


def measure_device_costs(
    loops: Sequence[TrainingLoop], predictors: Sequence[Predictor], prediction_count: int, stop_signal: StopSignal
) -> DeviceCosts:
    """Compile and time every loop and predictor of the active device.

    Args:
        loops: One for each architecture.
        predictors: One for each architecture.
        prediction_count: The number of images that each member predicts.
        stop_signal: Ends the measurement before the next compilation.
    """
    image_seconds = []
    step_seconds = []
    for loop, predictor in zip(loops, predictors, strict=True):
        stop_signal.raise_if_set()
        image_seconds.append(_measure_seconds_per_image(predictor))
        stop_signal.raise_if_set()
        step_seconds.append(measure_seconds_per_step(loop))
    with tempfile.TemporaryDirectory() as directory:
        save_seconds = measure_seconds(lambda: predictors[0].model.save(Path(directory) / "trial.keras"))
    return DeviceCosts(step_seconds, SAVES_PER_MEMBER * save_seconds + fmean(image_seconds) * prediction_count)


def measure_seconds_per_step(loop: TrainingLoop) -> float:
    """Compile the train step of `loop`, and time it on a network that is then discarded."""
    state = loop.create_state(0)
    max_steps = choose_timed_step_count(loop, state, TIMED_TRAINING_SECONDS, MIN_TIMED_STEPS, TIMING_SPEED)
    initial_step_count = state.step_count
    seconds = measure_seconds(lambda: loop.run_steps(state, TIMING_SPEED, max_steps))
    return seconds / (state.step_count - initial_step_count)


def _measure_seconds_per_image(predictor: Predictor) -> float:
    """Compile `predictor`, and time it on several batches."""
    image_count = TIMED_PREDICTION_BATCH_COUNT * predictor.batch_size
    pixels = np.zeros((image_count, *predictor.model.input_shape[1:]), np.uint8)
    predictor.predict(pixels[:1])
    return measure_seconds(lambda: predictor.predict(pixels)) / image_count
