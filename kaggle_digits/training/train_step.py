"""The compiled train step: augmentation, forward pass, backward pass and update, for many batches in one call."""

import operator
from collections.abc import Callable, Hashable
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from kaggle_digits.backend.devices import Device
from kaggle_digits.backend.lazy_modules import Tensor, keras, ops
from kaggle_digits.backend.operations import (
    compile_function,
    compute_gradients,
    gather_rows,
    get_array_ops,
    isolate_subgraph,
)
from kaggle_digits.config.recipe import Recipe
from kaggle_digits.data.augmentation import AugmentationParameters, augment_batch
from kaggle_digits.inference.predictor import Predictor
from kaggle_digits.models.builder import build_network, sample_initial_weights
from kaggle_digits.training.hyperparameters import Hyperparameters
from kaggle_digits.training.optimizers import Optimizer

MAX_STEPS_PER_CALL = 64
DROPOUT_SEED_LIMIT = 2**30


class TrainState(NamedTuple):
    """What a network's training carries from step to step."""

    weights: list[Tensor]
    buffers: list[Tensor]  # Batch normalization statistics and dropout seeds.
    optimizer_state: list[Tensor]


class DeviceDataset(NamedTuple):
    pixels: Tensor  # uint8, shape (image_count, height, width, channels).
    labels: Tensor


class StepInputs(NamedTuple):
    """What the host chooses for each step. The first axis of every array is the step."""

    relative_rate: Tensor
    statistics_weight: Tensor
    image_indices: Tensor  # int32, shape (step_count, batch_size).
    augmentation_parameters: AugmentationParameters

    def map_arrays(self, function: Callable[[Tensor], Tensor]) -> "StepInputs":
        return keras.tree.map_structure(function, self)


def copy_to_device(pixels: np.ndarray, labels: np.ndarray) -> DeviceDataset:
    """Copy the training data to the active device, where the pixels stay uint8."""
    return DeviceDataset(ops.convert_to_tensor(pixels), ops.convert_to_tensor(labels.astype(np.int32)))


def get_compilation_key(recipe: Recipe) -> Hashable:
    """Return the values that are built into a `CompiledTrainStep`. Recipes with equal keys can share one."""
    return recipe.network, recipe.width, recipe.batch_size, recipe.optimizer, recipe.augment.edge


class CompiledTrainStep:
    """Traced and compiled once, then shared by every fold, seed and snapshot: it holds no training state.

    Args:
        recipe: Gives the values of `get_compilation_key`.
        dataset: The images that `StepInputs.image_indices` refer to.
        class_count: The number of logits.
        device: Decides the precision, and whether XLA compiles the step.
    """

    def __init__(self, recipe: Recipe, dataset: DeviceDataset, class_count: int, device: Device) -> None:
        self.class_count = class_count
        self._dataset = dataset
        self._edge = recipe.augment.edge
        is_cpu = device.kind == "cpu"
        self._shard_count = device.count_shards(recipe.batch_size)
        self._shard_starts = [recipe.batch_size * index // self._shard_count for index in range(1, self._shard_count)]
        # Inside a loop, XLA's CPU convolutions take over ten times as long.
        self._steps_per_execution = 1 if is_cpu and device.xla else MAX_STEPS_PER_CALL

        self._network = build_network(recipe, tuple(dataset.pixels.shape[1:]), class_count, device)
        self.has_batch_statistics = any(
            variable.name == "moving_mean" for variable in self._network.non_trainable_variables
        )
        self._optimizer = Optimizer(recipe, [tuple(weight.shape) for weight in self._network.trainable_variables])
        self._augment_function = self._augment_pixels
        if device.xla_augmentation and not device.xla:
            self._augment_function = compile_function(self._augment_pixels, xla=True)
        self._shard_function = isolate_subgraph(self._compute_shard_gradients, device.xla)
        self.compiled_function = compile_function(self._execute_steps, device.xla)
        self.logit_predictor = Predictor(self._network, device)

    def create_state(self, recipe: Recipe, rng: np.random.Generator) -> TrainState:
        """Return an untrained network's state, with dropout seeds and weights sampled from `rng`."""
        buffers = []
        for variable in self._network.non_trainable_variables:
            buffer = ops.convert_to_numpy(variable)
            if _is_dropout_seed(variable):
                buffer = rng.integers(DROPOUT_SEED_LIMIT, size=buffer.shape).astype(buffer.dtype)
            buffers.append(buffer)
        weights = sample_initial_weights(self._network, rng, zero_start=recipe.zero_start)
        return TrainState(weights, buffers, self._optimizer.create_state())

    def cast_state(self, state: TrainState) -> TrainState:
        """Return a checkpoint's `state` in this backend's dtypes, which differ for dropout seeds."""
        pairs = zip(state.buffers, self._network.non_trainable_variables, strict=True)
        return state._replace(buffers=[buffer.astype(variable.dtype) for buffer, variable in pairs])

    def create_arguments(self, recipe: Recipe, state: TrainState, step_inputs: StepInputs) -> tuple[Any, ...]:
        """Return the arguments of `compiled_function`, with `step_inputs` padded to the one length that is compiled."""
        step_count = np.int32(len(step_inputs.relative_rate))
        padded_inputs = step_inputs.map_arrays(
            lambda values: np.resize(values, (self._steps_per_execution, *values.shape[1:]))
        )
        hyperparameters = Hyperparameters.from_recipe(recipe, self.class_count)
        arguments = (state, self._dataset, hyperparameters, padded_inputs, step_count)
        return keras.tree.map_structure(ops.convert_to_tensor, arguments)

    def dispatch_steps(
        self, recipe: Recipe, state: TrainState, step_inputs: StepInputs
    ) -> tuple[TrainState, Callable[[], np.ndarray]]:
        """Start one step for each entry of `step_inputs`, without waiting for a device that runs asynchronously.

        Args:
            recipe: Gives the hyperparameters. It must have this object's compilation key.
            state: The state before the first step.
            step_inputs: NumPy arrays, of any number of steps.

        Returns:
            The new state, and a function that waits for the steps. It returns an array of shape
            (step_count, batch_size, 2) with each image's log-probability of its true label and of its predicted label.
        """
        step_count = len(step_inputs.relative_rate)
        outputs = []
        for start in range(0, step_count, self._steps_per_execution):
            execution_inputs = step_inputs.map_arrays(
                operator.itemgetter(slice(start, start + self._steps_per_execution))
            )
            state, log_probabilities = self.compiled_function(*self.create_arguments(recipe, state, execution_inputs))
            outputs.append(log_probabilities)

        def wait_for_outputs() -> np.ndarray:
            return np.concatenate([ops.convert_to_numpy(output) for output in outputs])[:step_count]

        return state, wait_for_outputs

    def _execute_steps(
        self,
        state: TrainState,
        dataset: DeviceDataset,
        hyperparameters: Hyperparameters,
        step_inputs: StepInputs,
        step_count: Tensor,
    ) -> tuple[TrainState, Tensor]:
        """The function that is compiled: the first `step_count` steps of the padded `step_inputs`."""

        def has_next_step(step_index: Tensor, state: TrainState, outputs: Tensor) -> Tensor:
            return step_index < step_count

        def execute_next_step(
            step_index: Tensor, state: TrainState, outputs: Tensor
        ) -> tuple[Tensor, TrainState, Tensor]:
            current_inputs = step_inputs.map_arrays(lambda values: values[step_index])
            state, log_probabilities = self._execute_step(state, dataset, hyperparameters, current_inputs)
            step_mask = ops.equal(np.arange(self._steps_per_execution, dtype=np.int32)[:, None, None], step_index)
            return step_index + 1, state, ops.where(step_mask, log_probabilities, outputs)

        loop_variables = (ops.zeros((), "int32"), state, ops.zeros((*step_inputs.image_indices.shape, 2), "float32"))
        if self._steps_per_execution == 1:
            _, state, outputs = execute_next_step(*loop_variables)
        else:
            _, state, outputs = ops.while_loop(has_next_step, execute_next_step, loop_variables)
        return state, outputs

    def _execute_step(
        self, state: TrainState, dataset: DeviceDataset, hyperparameters: Hyperparameters, inputs: StepInputs
    ) -> tuple[TrainState, Tensor]:
        """Take one step. The arrays of `inputs` have no step axis."""
        image_indices_by_shard = ops.split(inputs.image_indices, self._shard_starts or 1)
        split_parameters = {
            name: ops.split(values, self._shard_starts or 1) for name, values in inputs.augmentation_parameters.items()
        }
        shard_results = [
            self._shard_function(
                state.weights,
                state.buffers,
                dataset,
                hyperparameters,
                image_indices_by_shard[shard_index],
                {name: shards[shard_index] for name, shards in split_parameters.items()},
                ops.convert_to_tensor(shard_index, "int32"),
            )
            for shard_index in range(self._shard_count)
        ]
        gradients_by_shard, buffers_by_shard, log_probabilities_by_shard = zip(*shard_results, strict=True)

        gradients = [reduce(operator.add, terms) for terms in zip(*gradients_by_shard, strict=True)]
        weights, optimizer_state = self._optimizer.apply_gradients(
            state.weights, state.optimizer_state, gradients, inputs.relative_rate, hyperparameters
        )
        buffers = []
        for old_buffer, *shard_buffers in zip(state.buffers, *buffers_by_shard, strict=True):
            if _is_dropout_seed(old_buffer):
                buffers.append(shard_buffers[-1])
            else:
                new_buffer = reduce(operator.add, shard_buffers) / self._shard_count
                buffers.append(old_buffer + (new_buffer - old_buffer) * inputs.statistics_weight)
        return TrainState(weights, buffers, optimizer_state), ops.concatenate(log_probabilities_by_shard)

    def _compute_shard_gradients(
        self,
        weights: list[Tensor],
        buffers: list[Tensor],
        dataset: DeviceDataset,
        hyperparameters: Hyperparameters,
        image_indices: Tensor,
        augmentation_parameters: AugmentationParameters,
        shard_index: Tensor,
    ) -> tuple[list[Tensor], list[Tensor], Tensor]:
        """Return the gradients, the new buffers and the log-probabilities of one shard of a batch."""
        pixels = gather_rows(dataset.pixels, image_indices)
        labels = gather_rows(dataset.labels, image_indices)
        images = self._augment_function(pixels, augmentation_parameters)
        one_hot_labels = ops.cast(ops.equal(labels[:, None], np.arange(self.class_count, dtype=np.int32)), "float32")
        targets = one_hot_labels * hyperparameters.one_minus_smoothing + hyperparameters.smoothing_per_class
        # Each shard needs its own dropout masks.
        shard_buffers = [
            buffer + ops.cast(shard_index, buffer.dtype) if _is_dropout_seed(buffer) else buffer for buffer in buffers
        ]

        def compute_loss(weights: list[Tensor]) -> tuple[Tensor, tuple[list[Tensor], Tensor]]:
            logits, new_buffers = self._network.stateless_call(weights, shard_buffers, images, training=True)
            log_softmax = ops.log_softmax(logits * hyperparameters.logit_scale)
            true_log_probabilities = ops.sum(one_hot_labels * log_softmax, axis=1)
            log_probabilities = ops.stack([true_log_probabilities, ops.max(log_softmax, axis=1)], axis=1)
            # A sum and not a mean, which keeps float16 gradients in range without a loss scale.
            return -ops.sum(targets * log_softmax), (new_buffers, log_probabilities)

        gradients, (new_buffers, log_probabilities) = compute_gradients(compute_loss, weights)
        return gradients, new_buffers, log_probabilities

    def _augment_pixels(self, pixels: Tensor, parameters: AugmentationParameters) -> Tensor:
        return augment_batch(ops.cast(pixels, "float32"), parameters, self._edge, get_array_ops())


def _is_dropout_seed(buffer: Tensor) -> bool:
    return not keras.backend.is_float_dtype(buffer.dtype)
