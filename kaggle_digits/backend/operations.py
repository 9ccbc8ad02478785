"""The operations that `keras.ops` lacks, on TensorFlow and on JAX: compilation, gradients and an unchecked gather."""

from collections.abc import Callable
from functools import cache
from types import SimpleNamespace
from typing import Any

from kaggle_digits.backend.initialization import get_backend_name
from kaggle_digits.backend.lazy_modules import Tensor, jax, keras, tf


def compile_function(function: Callable[..., Any], xla: bool) -> Any:
    """Return `function` as one graph.

    Args:
        function: A pure function of tensors.
        xla: Whether TensorFlow compiles the graph into one XLA program. JAX always does.
    """
    if get_backend_name() == "jax":
        return jax.jit(function)
    return tf.function(function, jit_compile=xla, autograph=False)


def isolate_subgraph(function: Callable[..., Any], xla: bool) -> Callable[..., Any]:
    """Prevent TensorFlow from inlining `function` into the graph that calls it, unless `xla` is set.

    Inlined into a loop, some max-pool gradients do not use oneDNN's kernel, and take twenty times as long.
    """
    if xla:
        return function
    return tf.function(function, autograph=False, experimental_attributes={"_noinline": True})


def count_compilations(function: Any) -> int:
    """Return how many times `function`, a result of `compile_function`, was traced."""
    if get_backend_name() == "jax":
        return int(function._cache_size())
    return int(function.experimental_get_tracing_count())


def compute_gradients[Auxiliary](
    loss_function: Callable[[list[Tensor]], tuple[Tensor, Auxiliary]], weights: list[Tensor]
) -> tuple[list[Tensor], Auxiliary]:
    """Differentiate a loss inside a compiled function.

    Args:
        loss_function: Maps weights to a scalar loss and an auxiliary value.
        weights: Where to evaluate the gradients.

    Returns:
        One gradient for each weight, and the auxiliary value.
    """
    if get_backend_name() == "jax":
        return jax.grad(loss_function, has_aux=True)(weights)
    loss, auxiliary = loss_function(weights)
    return tf.gradients(loss, weights), auxiliary


def gather_rows(values: Tensor, indices: Tensor) -> Tensor:
    """Return `values[indices]` without the checks for negative indices, which cost as much as the lookup."""
    if get_backend_name() == "jax":
        return values.at[indices].get(mode="promise_in_bounds")
    return tf.gather(values, indices)


@cache
def get_array_ops() -> SimpleNamespace:
    """Return the functions of `keras.ops`, with `gather_rows` as `gather`, as `augment_batch` takes them."""
    return SimpleNamespace(**vars(keras.ops), gather=gather_rows)
