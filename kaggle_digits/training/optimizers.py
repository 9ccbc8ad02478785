"""Muon for convolution kernels, and Adam or Adadelta for the other weights, as pure functions.

Keras's own Muon leaves convolutions to AdamW, and its optimizers trace an update for every variable.
Here all weights except Muon's are updated as one flat vector.
"""

import math
from collections.abc import Sequence

import numpy as np

from kaggle_digits.backend.lazy_modules import Tensor, ops
from kaggle_digits.config.recipe import Recipe
from kaggle_digits.training.hyperparameters import Hyperparameters

CONVOLUTION_KERNEL_RANK = 4
NEWTON_SCHULZ_COEFFICIENTS = (3.4445, -4.7750, 2.0315)
NEWTON_SCHULZ_STEPS = 4
NORM_EPSILON = 1e-20
EPSILON = 1e-7


class Optimizer:
    """The update rule of `recipe.optimizer`. It holds no state of its own.

    Args:
        recipe: Gives the optimizer's name and the batch size.
        weight_shapes: The shape of each trainable weight.
    """

    def __init__(self, recipe: Recipe, weight_shapes: Sequence[tuple[int, ...]]) -> None:
        self._name = recipe.optimizer
        self._batch_size = recipe.batch_size
        self._weight_shapes = weight_shapes
        self._muon_indices: list[int] = []
        self._vector_indices: list[int] = []
        for index, shape in enumerate(weight_shapes):
            if recipe.optimizer == "muon" and len(shape) == CONVOLUTION_KERNEL_RANK:
                self._muon_indices.append(index)
            else:
                self._vector_indices.append(index)
        self._vector_part_sizes = [math.prod(weight_shapes[index]) for index in self._vector_indices]

    def create_state(self) -> list[np.ndarray]:
        """Return zeros for the step count, the flat vector's two moments, and Muon's velocity for each kernel."""
        vector_shape = (sum(self._vector_part_sizes),)
        velocity_shapes = [self._weight_shapes[index] for index in self._muon_indices]
        return [np.zeros(shape, np.float32) for shape in ((), vector_shape, vector_shape, *velocity_shapes)]

    def apply_gradients(
        self,
        weights: list[Tensor],
        optimizer_state: list[Tensor],
        gradients: list[Tensor],
        relative_rate: Tensor,
        hyperparameters: Hyperparameters,
    ) -> tuple[list[Tensor], list[Tensor]]:
        """Take one step.

        Args:
            weights: The trainable weights.
            optimizer_state: The result of `create_state` or of the previous step.
            gradients: The gradient of the batch's summed loss for each weight.
            relative_rate: Multiplies the peak learning rates.
            hyperparameters: The peak learning rates, momenta and weight decay.

        Returns:
            The new weights and the new optimizer state.
        """
        weights = list(weights)
        step_count, first_moment, second_moment, *velocities = optimizer_state
        step_count = step_count + 1

        gradient_vector = ops.concatenate([ops.reshape(gradients[index], (-1,)) for index in self._vector_indices])
        learning_rate = relative_rate * hyperparameters.learning_rate
        if self._name == "adadelta":
            # Unlike the other rules, Adadelta depends on the gradient's scale, so it takes that of the mean loss.
            update_vector, first_moment, second_moment = _compute_adadelta_update(
                gradient_vector / self._batch_size, first_moment, second_moment, learning_rate, hyperparameters
            )
        else:
            update_vector, first_moment, second_moment = _compute_adam_update(
                gradient_vector, step_count, first_moment, second_moment, learning_rate, hyperparameters
            )
        updates = ops.split(update_vector, np.cumsum(self._vector_part_sizes)[:-1].tolist())
        for index, update in zip(self._vector_indices, updates, strict=True):
            shape = self._weight_shapes[index]
            if len(shape) > 1:  # Weight decay applies to kernels, and not to biases or scales.
                weights[index] = weights[index] * (1 - learning_rate * hyperparameters.weight_decay)
            weights[index] = weights[index] - ops.reshape(update, shape)

        muon_rate = relative_rate * hyperparameters.muon_rate
        decay_factor = 1 - muon_rate * hyperparameters.weight_decay
        new_velocities = []
        for index, velocity in zip(self._muon_indices, velocities, strict=True):
            new_velocity = velocity * hyperparameters.momentum + gradients[index]
            nesterov_gradient = gradients[index] + new_velocity * hyperparameters.momentum
            weights[index] = weights[index] * decay_factor - _orthogonalize_kernel(nesterov_gradient) * muon_rate
            new_velocities.append(new_velocity)
        return weights, [step_count, first_moment, second_moment, *new_velocities]


def _compute_adam_update(
    gradient: Tensor,
    step_count: Tensor,
    first_moment: Tensor,
    second_moment: Tensor,
    learning_rate: Tensor,
    hyperparameters: Hyperparameters,
) -> tuple[Tensor, Tensor, Tensor]:
    """Return the update to subtract, and the new first and second moments."""
    first_moment = first_moment * hyperparameters.momentum + gradient * hyperparameters.one_minus_momentum
    second_moment = _update_mean_square(second_moment, gradient, hyperparameters)
    corrected_rate = (
        learning_rate
        * ops.sqrt(1 - hyperparameters.second_momentum**step_count)
        / (1 - hyperparameters.momentum**step_count)
    )
    return first_moment * corrected_rate / (ops.sqrt(second_moment) + EPSILON), first_moment, second_moment


def _compute_adadelta_update(
    gradient: Tensor,
    delta_mean_square: Tensor,
    gradient_mean_square: Tensor,
    learning_rate: Tensor,
    hyperparameters: Hyperparameters,
) -> tuple[Tensor, Tensor, Tensor]:
    """Return the update to subtract, and the new mean squares of the deltas and of the gradients."""
    gradient_mean_square = _update_mean_square(gradient_mean_square, gradient, hyperparameters)
    delta = gradient * ops.sqrt((delta_mean_square + EPSILON) / (gradient_mean_square + EPSILON))
    return delta * learning_rate, _update_mean_square(delta_mean_square, delta, hyperparameters), gradient_mean_square


def _update_mean_square(mean_square: Tensor, values: Tensor, hyperparameters: Hyperparameters) -> Tensor:
    return mean_square * hyperparameters.second_momentum + values * values * hyperparameters.one_minus_second_momentum


def _orthogonalize_kernel(kernel: Tensor) -> Tensor:
    """Bring the singular values of `kernel`, as an (inputs, outputs) matrix, close to 1 by Newton-Schulz iteration."""
    linear, cubic, quintic = NEWTON_SCHULZ_COEFFICIENTS
    matrix = ops.reshape(kernel, (-1, kernel.shape[-1]))
    matrix = matrix * ops.rsqrt(ops.sum(matrix * matrix) + NORM_EPSILON)
    identity = np.eye(matrix.shape[1], dtype=np.float32)
    for _ in range(NEWTON_SCHULZ_STEPS):
        gram = ops.transpose(matrix) @ matrix
        matrix = matrix @ (gram @ (gram * quintic + identity * cubic) + identity * linear)
    return ops.reshape(matrix, kernel.shape)
