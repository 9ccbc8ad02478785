"""The shapes, parameter counts and costs of a recipe's network, computed without Keras."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from kaggle_digits.config.layers import Conv, Dense, Dropout, GlobalPool, Layer, Norm, Pool, Residual
from kaggle_digits.config.recipe import Recipe
from kaggle_digits.errors import DigitsError

Shape = tuple[int, ...]

MAX_LAYERS = 1000
MAX_LAYER_PARAMETERS = 100_000_000
MAX_PARAMETERS = 500_000_000
MAX_BATCH_ACTIVATIONS = 2**32  # The outputs of all layers for one batch.
IMAGE_RANK = 3
UNSCALED_NORM_PARAMETERS = 3  # For each channel: offset, mean and variance.
SCALED_NORM_PARAMETERS = 4


@dataclass(frozen=True)
class LayerSummary:
    """One layer as it is built. The shape and the costs are for one image."""

    name: str
    output_shape: Shape
    parameter_count: int = 0
    multiply_adds: int = 0
    activation_count: int = 0  # The outputs before any pooling.


def summarize_model(recipe: Recipe, image_shape: Sequence[int], class_count: int) -> list[LayerSummary]:
    """Return a summary of each layer of `recipe.network`, and of the classification layer that follows them.

    Args:
        recipe: Gives the layers, their width and the batch size.
        image_shape: The height, width and channels of the input.
        class_count: The number of outputs.

    Raises:
        DigitsError: If the network does not fit the images or exceeds a size limit.
    """
    summaries = _summarize_layers(recipe, recipe.network, tuple(image_shape))
    feature_shape = summaries[-1].output_shape if summaries else tuple(image_shape)
    summaries.append(_summarize_dense(f"dense {class_count}, softmax", feature_shape, class_count))

    parameter_counts = [summary.parameter_count for summary in summaries]
    batch_activation_count = sum(summary.activation_count for summary in summaries) * recipe.batch_size
    _check_limit(len(summaries), MAX_LAYERS, "layers")
    _check_limit(max(parameter_counts), MAX_LAYER_PARAMETERS, "weights in one layer")
    _check_limit(sum(parameter_counts), MAX_PARAMETERS, "weights")
    _check_limit(batch_activation_count, MAX_BATCH_ACTIVATIONS, "outputs for one batch")
    return summaries


def count_training_multiply_adds(summaries: Sequence[LayerSummary]) -> int:
    """Return the multiply-adds of the forward and backward pass for one image, given a result of `summarize_model`."""
    forward_costs = [summary.multiply_adds for summary in summaries if summary.multiply_adds]
    # Each layer has an output, a gradient for its weights and, unless it is the first, a gradient for its input.
    return 3 * sum(forward_costs) - forward_costs[0]


def count_step_flop(recipe: Recipe, image_shape: Sequence[int], class_count: int) -> int:
    """Return the floating-point operations of one training step. The arguments are those of `summarize_model`."""
    return 2 * count_training_multiply_adds(summarize_model(recipe, image_shape, class_count)) * recipe.batch_size


def summarize_layer(recipe: Recipe, layer: Layer, input_shape: Shape) -> LayerSummary:
    """Return the summary of one layer. For a residual block, that covers the addition alone.

    Args:
        recipe: Gives the width.
        layer: The layer's specification.
        input_shape: The shape of its input for one image.

    Raises:
        ValueError: If the layer does not fit `input_shape`.
    """
    if isinstance(layer, Conv | Pool | GlobalPool) and len(input_shape) != IMAGE_RANK:
        raise ValueError("it needs an image, and an earlier layer has flattened it")
    channel_count = input_shape[-1]
    match layer:
        case Conv():
            return _summarize_convolution(layer, recipe.scale_width(layer.filters), input_shape)
        case Pool():
            name = f"max-pool {layer.size}, stride {layer.stride}" if layer.stride else f"max-pool {layer.size}"
            output_size = _compute_output_size(input_shape[:2], layer.size, layer.stride or layer.size)
            return LayerSummary(name, (*output_size, channel_count))
        case GlobalPool():
            return LayerSummary(f"global {layer.kind}", (channel_count,))
        case Norm():
            return LayerSummary(
                name="norm, ReLU" if layer.relu else "norm",
                output_shape=input_shape,
                parameter_count=SCALED_NORM_PARAMETERS * channel_count,
                activation_count=math.prod(input_shape),
            )
        case Dense():
            unit_count = recipe.scale_width(layer.units)
            return _summarize_dense(f"dense {unit_count}, ReLU", input_shape, unit_count)
        case Dropout():
            return LayerSummary(f"dropout {layer.rate:g}", input_shape)
        case Residual():
            return LayerSummary("add the residual block's input", input_shape)


def _check_limit(count: int, limit: int, description: str) -> None:
    if count > limit:
        raise DigitsError(
            f"The network has {count:,} {description}, and may have {limit:,} at most. "
            "Use a smaller network, width, size or batch_size."
        )


def _summarize_layers(recipe: Recipe, layers: Sequence[Layer], shape: Shape) -> list[LayerSummary]:
    summaries: list[LayerSummary] = []
    for layer_number, layer in enumerate(layers, 1):
        try:
            if isinstance(layer, Residual):
                summaries += _summarize_layers(recipe, layer.layers, shape)
                if summaries[-1].output_shape != shape:
                    raise ValueError(f"its layers must keep the shape, but give {summaries[-1].output_shape}")
            summaries.append(summarize_layer(recipe, layer, shape))
        except ValueError as error:
            raise DigitsError(
                f"Layer {layer_number} of the network ({layer.type}) does not fit its input {shape}: {error}."
            ) from None
        shape = summaries[-1].output_shape
    return summaries


def _summarize_convolution(layer: Conv, filter_count: int, input_shape: Shape) -> LayerSummary:
    window_size = layer.size if layer.padding == "valid" else 1  # Padding gives the output size of a 1x1 kernel.
    convolved_size = _compute_output_size(input_shape[:2], window_size, layer.stride)
    pooled_size = _compute_output_size(convolved_size, layer.pool, layer.pool)
    fan_in = layer.size**2 * input_shape[-1]
    norm_or_bias_count = UNSCALED_NORM_PARAMETERS if layer.norm else 1
    activation_count = math.prod(convolved_size) * filter_count
    return LayerSummary(
        name=_describe_convolution(layer, filter_count),
        output_shape=(*pooled_size, filter_count),
        parameter_count=(fan_in + norm_or_bias_count) * filter_count,
        multiply_adds=activation_count * fan_in,
        activation_count=activation_count,
    )


def _describe_convolution(layer: Conv, filter_count: int) -> str:
    parts = [f"conv {filter_count}", f"{layer.size}x{layer.size}"]
    if layer.stride > 1:
        parts.append(f"stride {layer.stride}")
    if layer.padding == "same":
        parts.append("same")
    if layer.pool > 1:
        parts.append(f"max-pool {layer.pool}")
    if layer.norm:
        parts.append("norm")
    if layer.relu:
        parts.append("ReLU")
    return ", ".join(parts)


def _summarize_dense(name: str, input_shape: Shape, unit_count: int) -> LayerSummary:
    input_count = math.prod(input_shape)
    return LayerSummary(
        name=name,
        output_shape=(unit_count,),
        parameter_count=(input_count + 1) * unit_count,
        multiply_adds=input_count * unit_count,
        activation_count=unit_count,
    )


def _compute_output_size(input_size: Shape, window_size: int, stride: int) -> Shape:
    if min(input_size) < window_size:
        raise ValueError(f"a window of size {window_size} is larger than the image")
    return tuple((length - window_size) // stride + 1 for length in input_size)
