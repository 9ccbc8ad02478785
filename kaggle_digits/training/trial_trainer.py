"""Train the networks of a search for their scores alone, with the loop that runs use and without saving anything."""

import gc
import itertools
import math
import time
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from contextlib import closing, contextmanager

import numpy as np

from kaggle_digits.backend.devices import choose_device
from kaggle_digits.config.recipe import Recipe
from kaggle_digits.data import augmentation
from kaggle_digits.data.dataset import ImageDataset
from kaggle_digits.training.call_pipeline import iterate_calls
from kaggle_digits.training.costs import choose_timed_step_count, measure_seconds
from kaggle_digits.training.loop import LoopState, TrainingLoop
from kaggle_digits.training.train_step import CompiledTrainStep, copy_to_device, get_compilation_key

MAX_CACHED_TRAIN_STEPS = 3
TIMED_TRAINING_SECONDS = 0.03
MIN_TIMED_STEPS = 3
# With these, no timed call is cut short by the end of an epoch, a cycle or an averaging interval.
TIMING_SETTINGS = {"epochs": 10_000, "decay": True, "patience": 0, "average": 0}

# Takes the completed fraction of the steps, and a function from image indices to the current class probabilities.
StepCallback = Callable[[float, Callable[[np.ndarray], np.ndarray]], None]


class TrialTrainer:
    """Keeps the dataset on the device, and the latest compiled train steps, for any recipe with the same network.

    Args:
        recipe: Chooses the device.
        dataset: The labeled images that every trial's indices refer to.

    Attributes:
        compilation_count: How many train steps were compiled.
        seconds_by_phase: The time spent on `compile`, `time`, `train` and `validate`, until the caller clears it.
            A study stores these keys.
    """

    def __init__(self, recipe: Recipe, dataset: ImageDataset) -> None:
        assert dataset.labels is not None
        self.compilation_count = 0
        self.seconds_by_phase: dict[str, float] = defaultdict(float)
        self._dataset = dataset
        self._device = choose_device(recipe)
        self._train_steps: dict[Hashable, CompiledTrainStep] = {}  # Least recently used first.
        with self._device.activate():
            self._device_dataset = copy_to_device(dataset.pixels, dataset.labels)

    def train_network(
        self,
        recipe: Recipe,
        train_indices: np.ndarray,
        validation_indices: np.ndarray,
        callback_fractions: tuple[float, ...] = (),
        step_callback: StepCallback | None = None,
    ) -> np.ndarray:
        """Train one network to the end of its first cycle.

        Args:
            recipe: The trial's recipe.
            train_indices: The images to train on.
            validation_indices: The images to predict.
            callback_fractions: Fractions of the steps at which a call of the train step ends, and which
                `step_callback` then receives exactly.
            step_callback: Runs after each call of the train step except the last.

        Returns:
            The class probabilities of the validation images.
        """
        with self._device.activate():
            with self._measure_phase("compile"):
                loop = TrainingLoop(self._get_train_step(recipe), recipe, self._dataset, train_indices)
                loop.run_steps(loop.create_state(0), max_steps=1)
            state = loop.create_state(0)
            snapshot = None

            def predict_probabilities(indices: np.ndarray) -> np.ndarray:
                with self._measure_phase("validate"):
                    return loop.predict_probabilities(snapshot or state.train_state, indices)

            fractions_by_step = {math.ceil(fraction * loop.total_steps): fraction for fraction in callback_fractions}

            def is_callback_step(initial_state: LoopState, final_state: LoopState) -> bool:
                return final_state.step_count in fractions_by_step

            calls = iterate_calls(loop, state, self._device, itertools.repeat(1), is_callback_step, fractions_by_step)
            with closing(calls):
                while snapshot is None:
                    with self._measure_phase("train"):
                        next(calls)
                        snapshot = loop.take_snapshot(state)
                    if step_callback and snapshot is None:
                        fraction = fractions_by_step.get(state.step_count, state.step_count / loop.total_steps)
                        step_callback(fraction, predict_probabilities)
            return predict_probabilities(validation_indices)

    def measure_relative_cost(self, recipe: Recipe, base_recipe: Recipe, round_count: int = 3) -> float:
        """Return how many times as long training on an image takes with `recipe` as with `base_recipe`.

        Counting multiply-adds would be wrong by a factor of two for some shapes. The two recipes are timed
        alternately, `round_count` times each, so that the machine's speed and load cancel out.
        """
        if _get_cache_key(recipe) == _get_cache_key(base_recipe):
            return 1
        with self._device.activate():
            with self._measure_phase("compile"):
                timers = [self._create_timer(base_recipe), self._create_timer(recipe)]
            with self._measure_phase("time"):
                base_seconds, seconds = np.min([[timer() for timer in timers] for _ in range(round_count)], axis=0)
        return float(seconds / base_seconds)

    def _create_timer(self, recipe: Recipe) -> Callable[[], float]:
        """Compile the train step of `recipe`, and return a function that measures its seconds per image."""
        all_indices = np.arange(len(self._dataset))
        loop = TrainingLoop(self._get_train_step(recipe), recipe.changed(TIMING_SETTINGS), self._dataset, all_indices)
        state = loop.create_state(0)
        step_count = choose_timed_step_count(loop, state, TIMED_TRAINING_SECONDS, MIN_TIMED_STEPS)
        image_count = step_count * recipe.batch_size
        return lambda: measure_seconds(lambda: loop.run_steps(state, max_steps=step_count)) / image_count

    def _get_train_step(self, recipe: Recipe) -> CompiledTrainStep:
        """Return the cached train step for `recipe`, or a new one that replaces the least recently used."""
        key = _get_cache_key(recipe)
        train_step = self._train_steps.pop(key, None)
        if train_step is None:
            if len(self._train_steps) == MAX_CACHED_TRAIN_STEPS:
                del self._train_steps[next(iter(self._train_steps))]
                gc.collect()  # A train step has reference cycles, and holds about 20 MB.
            train_step = CompiledTrainStep(recipe, self._device_dataset, len(self._dataset.classes), self._device)
            self.compilation_count += 1
        self._train_steps[key] = train_step
        return train_step

    @contextmanager
    def _measure_phase(self, phase: str) -> Iterator[None]:
        start_time = time.monotonic()
        try:
            yield
        finally:
            self.seconds_by_phase[phase] += time.monotonic() - start_time


def _get_cache_key(recipe: Recipe) -> Hashable:
    """Return a value that is equal for recipes whose train steps are traced alike, augmentation included."""
    parameters = augmentation.sample_parameters(recipe.augment, np.ones(1), 1, np.random.default_rng(0))
    return get_compilation_key(recipe), tuple((name, values.shape) for name, values in parameters.items())
