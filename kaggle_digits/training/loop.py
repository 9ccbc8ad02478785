"""Train one network, one call of the compiled train step at a time."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from kaggle_digits.backend.lazy_modules import ops
from kaggle_digits.config.recipe import Recipe
from kaggle_digits.data import augmentation
from kaggle_digits.data.dataset import ImageDataset
from kaggle_digits.errors import DigitsError
from kaggle_digits.metrics.classification import compute_log_loss
from kaggle_digits.training import samplers, schedules
from kaggle_digits.training.train_step import MAX_STEPS_PER_CALL, CompiledTrainStep, StepInputs, TrainState

AVERAGING_INTERVAL_STEPS = 16
STATISTICS_RECOMPUTATION_STEPS = 32
EARLY_STOPPING_BUCKET_COUNT = 2


class Metrics(NamedTuple):
    log_loss: float
    accuracy: float


@dataclass
class LoopState:
    """One network in training: all that a checkpoint needs to continue it."""

    network_index: int
    train_state: TrainState
    example_difficulty: np.ndarray  # One for each entry of `TrainingLoop.train_indices`.
    # The sampled examples that no step has used yet, as indices into `TrainingLoop.train_indices`.
    pending_indices: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))
    cycle_index: int = 0
    cycle_position: float = 0  # In scheduled steps. A time budget can make a step advance it by more or less than 1.
    step_count: int = 0
    averaged_weights: list[np.ndarray] = field(default_factory=list)
    averaged_count: int = 0
    best_loss: float | None = None  # On the early stopping images.
    epochs_without_improvement: int = 0

    def copy(self) -> "LoopState":
        """Return a state that further training does not change. Only `example_difficulty` is modified in place."""
        return replace(self, example_difficulty=self.example_difficulty.copy())


class PreparedCall(NamedTuple):
    """The host's work for one call of the train step, which has not changed the network's state."""

    step_inputs: StepInputs
    example_indices: np.ndarray  # Into `TrainingLoop.train_indices`.
    final_state: LoopState  # Its pending indices, step count and cycle position are those after the call.
    speed: float = 1
    is_averaging: bool = False

    @property
    def step_count(self) -> int:
        return len(self.step_inputs.relative_rate)


class DispatchedCall(NamedTuple):
    """A call that the device may still be running."""

    train_state: TrainState
    wait_for_outputs: Callable[[], np.ndarray]


class TrainingLoop:
    """Advances a `LoopState` through the schedule. Sampling depends only on the seed and step, so resuming is exact.

    Args:
        train_step: The compiled step, which holds `dataset` on the device.
        recipe: Gives the schedule, the sampling and the augmentation.
        dataset: Labeled images.
        train_indices: The images of `dataset` that training and early stopping may use.
    """

    def __init__(
        self, train_step: CompiledTrainStep, recipe: Recipe, dataset: ImageDataset, train_indices: np.ndarray
    ) -> None:
        assert dataset.labels is not None
        self._train_step = train_step
        self._recipe = recipe
        self._pixels = dataset.pixels
        self._labels = dataset.labels

        # Early stopping selects a model, so it gets training images of its own and never sees the validation set.
        early_stopping_mask = np.zeros(len(train_indices), bool)
        if recipe.patience:
            buckets = dataset.buckets[train_indices]
            spare_buckets = np.unique(buckets)[1:]  # At least one bucket remains to train on.
            early_stopping_mask = np.isin(buckets, spare_buckets[-EARLY_STOPPING_BUCKET_COUNT:])
        self._early_stopping_indices = train_indices[early_stopping_mask]
        train_indices = train_indices[~early_stopping_mask]
        if recipe.balance:
            train_indices = samplers.balance_classes(train_indices, self._labels)

        self.train_indices = train_indices.astype(np.int32)
        self.cycles = schedules.create_cycles(recipe, len(train_indices))
        self.total_steps = sum(cycle.step_count for cycle in self.cycles)
        self.steps_per_epoch = max(1, round(len(train_indices) / recipe.batch_size))

    def create_state(self, network_index: int) -> LoopState:
        """Return the state of an untrained network. `network_index` and the recipe's seed decide its weights."""
        rng = np.random.default_rng([self._recipe.seed, network_index])
        example_difficulty = np.full(len(self.train_indices), np.nan, np.float32)
        return LoopState(network_index, self._train_step.create_state(self._recipe, rng), example_difficulty)

    def is_finished(self, state: LoopState) -> bool:
        return state.cycle_index >= len(self.cycles)

    def is_cycle_finished(self, state: LoopState) -> bool:
        return state.cycle_position >= self.cycles[state.cycle_index].step_count

    def get_schedule_position(self, state: LoopState) -> float:
        """Return how many of the `total_steps` scheduled steps `state` has completed."""
        return sum(cycle.step_count for cycle in self.cycles[: state.cycle_index]) + state.cycle_position

    def predict_probabilities(self, train_state: TrainState, indices: np.ndarray) -> np.ndarray:
        """Predict the dataset's images at `indices` in the training precision, without test-time augmentation."""
        unscaled_logits = self._train_step.logit_predictor.predict_with_weights(
            train_state.weights, train_state.buffers, self._pixels[indices]
        )
        logits = unscaled_logits * self._recipe.logit_scale
        exponentials = np.exp(logits - logits.max(axis=1, keepdims=True))
        return exponentials / exponentials.sum(axis=1, keepdims=True)

    def compute_metrics(self, train_state: TrainState, indices: np.ndarray) -> Metrics:
        """Score `train_state` on the dataset's images at `indices`."""
        probabilities = self.predict_probabilities(train_state, indices)
        labels = self._labels[indices]
        return Metrics(compute_log_loss(probabilities, labels), float((probabilities.argmax(axis=1) == labels).mean()))

    def run_steps(self, state: LoopState, speed: float = 1, max_steps: int = MAX_STEPS_PER_CALL) -> Metrics:
        """Prepare, dispatch and finish one call, whose arguments and result those methods describe."""
        call = self.prepare_call(state, speed, max_steps)
        return self.finish_call(state, call, self.dispatch_call(call, state.train_state))

    def prepare_call(self, state: LoopState, speed: float, max_steps: int) -> PreparedCall:
        """Choose the inputs of the next call of the train step, which never goes past the end of the current cycle.

        Args:
            state: The network, or the `final_state` of a call for which `can_prepare_call_after` holds.
            speed: How many scheduled steps each step advances.
            max_steps: The most steps to take.
        """
        recipe = self._recipe
        cycle = self.cycles[state.cycle_index]
        averaging_start = (1 - recipe.average) * cycle.step_count
        is_averaging = state.cycle_position >= averaging_start
        phase_end = cycle.step_count if is_averaging else averaging_start
        step_count = min(max_steps, math.ceil((phase_end - state.cycle_position) / speed))
        if is_averaging:
            step_count = min(step_count, AVERAGING_INTERVAL_STEPS)
        if self._can_end_at_high_rate():
            step_count = min(step_count, self.steps_per_epoch - state.step_count % self.steps_per_epoch)

        positions = state.cycle_position + speed * np.arange(step_count)
        call = self._sample_call(
            state,
            relative_rates=cycle.compute_rates(positions, recipe.warmup, recipe.decay),
            statistics_weights=cycle.compute_statistics_weights(positions),
            augmentation_strengths=cycle.compute_augmentation_strengths(positions, recipe.augment.calm),
        )
        call.final_state.cycle_position = min(state.cycle_position + speed * step_count, cycle.step_count)
        return call._replace(speed=speed, is_averaging=is_averaging)

    def can_prepare_call_after(self, call: PreparedCall) -> bool:
        """Return whether another call of the same cycle follows `call`, and needs none of its results."""
        state = call.final_state
        may_start_epoch = len(state.pending_indices) < MAX_STEPS_PER_CALL * self._recipe.batch_size
        needs_difficulty = self._recipe.focus > 0 and may_start_epoch
        return not (self.is_cycle_finished(state) or self._is_early_stopping_due(state) or needs_difficulty)

    def dispatch_call(self, call: PreparedCall, train_state: TrainState) -> DispatchedCall:
        """Start `call` from `train_state` on the active device."""
        return DispatchedCall(*self._train_step.dispatch_steps(self._recipe, train_state, call.step_inputs))

    def finish_call(self, state: LoopState, call: PreparedCall, dispatched_call: DispatchedCall) -> Metrics:
        """Wait for `call`, and update `state` in place.

        Returns:
            The metrics on the augmented batches.

        Raises:
            DigitsError: If the loss is not finite.
        """
        metrics = self._apply_outputs(state, call, dispatched_call.wait_for_outputs())
        state.train_state = dispatched_call.train_state
        state.cycle_position = call.final_state.cycle_position
        if call.is_averaging:
            _update_averaged_weights(state)
        if self._is_early_stopping_due(state):
            self._apply_early_stopping(state)
        return metrics

    def take_snapshot(self, state: LoopState) -> TrainState | None:
        """At the end of a cycle, return its final network and move `state` to the next cycle. Else return None."""
        if not self.is_cycle_finished(state):
            return None
        snapshot = state.train_state
        if state.averaged_weights:
            snapshot = self._recompute_statistics(state, snapshot._replace(weights=state.averaged_weights))
        elif self._can_end_at_high_rate() and self._train_step.has_batch_statistics:
            snapshot = self._recompute_statistics(state, snapshot)
        state.cycle_index += 1
        state.cycle_position = 0
        state.averaged_weights = []
        state.averaged_count = 0
        return snapshot

    def _can_end_at_high_rate(self) -> bool:
        """Return whether a cycle can end while the weights are still changing."""
        return self._recipe.patience > 0 or not self._recipe.decay

    def _is_early_stopping_due(self, state: LoopState) -> bool:
        return len(self._early_stopping_indices) > 0 and state.step_count % self.steps_per_epoch == 0

    def _apply_early_stopping(self, state: LoopState) -> None:
        """End the cycle after `patience` epochs without a lower loss."""
        loss = self.compute_metrics(state.train_state, self._early_stopping_indices).log_loss
        if state.best_loss is None or loss < state.best_loss:
            state.best_loss = loss
            state.epochs_without_improvement = 0
        else:
            state.epochs_without_improvement += 1
        if state.epochs_without_improvement >= self._recipe.patience:
            state.cycle_position = self.cycles[state.cycle_index].step_count
            state.epochs_without_improvement = 0

    def _recompute_statistics(self, state: LoopState, train_state: TrainState) -> TrainState:
        """Measure the batch normalization statistics of `train_state`, in steps with a learning rate of zero."""
        batch_counts = np.arange(1, STATISTICS_RECOMPUTATION_STEPS + 1, dtype=np.float32)
        call = self._sample_call(
            state,
            relative_rates=np.zeros_like(batch_counts),
            statistics_weights=np.reciprocal(batch_counts),
            augmentation_strengths=np.full_like(batch_counts, schedules.REDUCED_AUGMENTATION_STRENGTH),
        )
        train_state, wait_for_outputs = self.dispatch_call(call, train_state)
        self._apply_outputs(state, call, wait_for_outputs())
        return train_state

    def _sample_call(
        self,
        state: LoopState,
        *,
        relative_rates: np.ndarray,
        statistics_weights: np.ndarray,
        augmentation_strengths: np.ndarray,
    ) -> PreparedCall:
        """Sample the examples and the augmentation for one step per array entry."""
        recipe = self._recipe
        step_count = len(relative_rates)
        rng = np.random.default_rng([recipe.seed, state.network_index, 1 + state.step_count])
        final_state = replace(state, step_count=state.step_count + step_count)
        example_indices = self._sample_examples(final_state, step_count * recipe.batch_size, rng)
        step_inputs = StepInputs(
            relative_rates,
            statistics_weights,
            self.train_indices[example_indices].reshape(step_count, -1),
            augmentation.sample_parameters(recipe.augment, augmentation_strengths, recipe.batch_size, rng),
        )
        return PreparedCall(step_inputs, example_indices, final_state)

    def _apply_outputs(self, state: LoopState, call: PreparedCall, log_probabilities: np.ndarray) -> Metrics:
        """Update the sampling and the step count of `state` after `call`, and return the call's metrics."""
        if not np.isfinite(log_probabilities).all():
            raise DigitsError(
                f"The loss was not finite at or before step {call.final_state.step_count}, so the run was stopped. "
                "Lower learning_rate and muon_rate, or use --set precision=float32."
            )

        true_log_probabilities, predicted_log_probabilities = log_probabilities.reshape(-1, 2).T
        target_probability = 1 - self._recipe.label_smoothing * (1 - 1 / self._train_step.class_count)
        samplers.update_difficulty(
            state.example_difficulty, call.example_indices, np.exp(true_log_probabilities), target_probability
        )
        state.pending_indices = call.final_state.pending_indices
        state.step_count = call.final_state.step_count
        is_correct = true_log_probabilities >= predicted_log_probabilities
        return Metrics(float(-true_log_probabilities.mean()), float(is_correct.mean()))

    def _sample_examples(self, state: LoopState, example_count: int, rng: np.random.Generator) -> np.ndarray:
        """Remove and return the next `example_count` pending indices, after sampling further epochs as needed."""
        while len(state.pending_indices) < example_count:
            epoch_indices = samplers.sample_epoch(state.example_difficulty, self._recipe.focus, rng)
            state.pending_indices = np.concatenate([state.pending_indices, epoch_indices])
        example_indices = state.pending_indices[:example_count]
        state.pending_indices = state.pending_indices[example_count:]
        return example_indices


def _update_averaged_weights(state: LoopState) -> None:
    weights = [ops.convert_to_numpy(weight) for weight in state.train_state.weights]
    previous_means = state.averaged_weights or weights
    state.averaged_count += 1
    state.averaged_weights = [
        mean + (weight - mean) / state.averaged_count for mean, weight in zip(previous_means, weights, strict=True)
    ]
