"""The `network.*` keys of a search space: a few parameters that edit the base recipe's layers."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Literal, Self

from pydantic import Field

from kaggle_digits.config import model_summary
from kaggle_digits.config.layers import Conv, Dropout, FrozenModel, Layer, Residual
from kaggle_digits.config.recipe import Recipe
from kaggle_digits.errors import DigitsError
from kaggle_digits.progress import ParamValue

Downsampling = Literal["none", "stride", "pool"]

CONV_FIELDS_BY_DOWNSAMPLING = {
    "none": {"stride": 1, "pool": 1},
    "stride": {"stride": 2, "pool": 1},
    "pool": {"stride": 1, "pool": 2},
}
RESIDUAL_CONV_FIELDS = {**CONV_FIELDS_BY_DOWNSAMPLING["none"], "size": 3, "padding": "same"}


class ArchitectureParams(FrozenModel):
    """The stem is the first convolution, and the body is the others outside residual blocks.

    The field names are study file keys and Optuna parameter names, after the prefix `network.`.
    """

    depth: int = Field(ge=1, le=32)
    stem: Downsampling
    stem_kernel: int = Field(ge=1, le=31)
    kernel: int = Field(ge=1, le=31)
    pooling: Downsampling
    padding: Literal["valid", "same"]
    norm: bool
    residual: int = Field(ge=0, le=16)
    dropout: float = Field(ge=0, lt=1)

    @classmethod
    def from_network(cls, network: Sequence[Layer]) -> Self:
        """Return the parameters that describe `network`, which must have a convolution."""
        convolutions = [layer for layer in network if isinstance(layer, Conv)]
        if not convolutions:
            raise DigitsError("The network.* keys vary convolutions, and the base recipe has none.")
        dropout_rates = [layer.rate for layer in network if isinstance(layer, Dropout)]
        return cls(
            depth=len(convolutions),
            stem=_get_downsampling(convolutions[:1]),
            stem_kernel=convolutions[0].size,
            kernel=convolutions[-1].size,
            pooling=_get_downsampling(convolutions[1:]),
            padding=convolutions[-1].padding,
            norm=convolutions[-1].norm,
            residual=len(_find_indices(network, Residual)),
            dropout=dropout_rates[-1] if dropout_rates else 0,
        )


def apply_architecture_params(
    recipe: Recipe, params: Mapping[str, ParamValue], image_shape: model_summary.Shape
) -> Recipe:
    """Return `recipe` with its network edited. Whatever `params` does not change stays as it is.

    Args:
        recipe: The base recipe.
        params: New values for some fields of `ArchitectureParams`.
        image_shape: The height, width and channel count of the network's input.
    """
    if not params:
        return recipe
    current = ArchitectureParams.from_network(recipe.network)
    requested = current.model_copy(update=params)
    if requested == current:
        return recipe

    layers = list(recipe.network)
    _remove_excess_layers(layers, requested)
    _repeat_last_convolution(layers, requested.depth - current.depth)
    stem_index, *body_indices = _find_indices(layers, Conv)
    _update_convolutions(layers, stem_index, body_indices, current, requested)
    if requested.dropout != current.dropout:
        _set_dropout_rate(layers, requested.dropout)
    anchor_index = body_indices[0] if body_indices else stem_index
    _insert_residual_blocks(layers, anchor_index, requested.residual - current.residual)
    _reconcile_shapes(layers, recipe, image_shape)
    return recipe.changed({"network": [layer.model_dump() for layer in layers]})


def _get_downsampling(layers: Sequence[Layer]) -> Downsampling:
    convolutions = [layer for layer in layers if isinstance(layer, Conv)]
    if any(convolution.stride > 1 for convolution in convolutions):
        return "stride"
    if any(convolution.pool > 1 for convolution in convolutions):
        return "pool"
    return "none"


def _find_indices(layers: Sequence[Layer], layer_type: type) -> list[int]:
    return [index for index, layer in enumerate(layers) if isinstance(layer, layer_type)]


def _update_layers(layers: list[Layer], indices: list[int], **fields: object) -> None:
    for index in indices:
        layers[index] = layers[index].model_copy(update=fields)


def _remove_excess_layers(layers: list[Layer], requested: ArchitectureParams) -> None:
    convolution_indices = _find_indices(layers, Conv)[requested.depth :]
    residual_indices = _find_indices(layers, Residual)[requested.residual :]
    for index in sorted(convolution_indices + residual_indices, reverse=True):
        del layers[index]


def _repeat_last_convolution(layers: list[Layer], count: int) -> None:
    last_index = _find_indices(layers, Conv)[-1]
    convolution = layers[last_index].model_copy(update=CONV_FIELDS_BY_DOWNSAMPLING["none"])
    for _ in range(count):
        layers.insert(last_index + 1, convolution)


def _update_convolutions(
    layers: list[Layer],
    stem_index: int,
    body_indices: list[int],
    current: ArchitectureParams,
    requested: ArchitectureParams,
) -> None:
    if requested.stem != current.stem:
        _update_layers(layers, [stem_index], **CONV_FIELDS_BY_DOWNSAMPLING[requested.stem])
    if requested.stem_kernel != current.stem_kernel:
        _update_layers(layers, [stem_index], size=requested.stem_kernel)
    if requested.kernel != current.kernel:
        _update_layers(layers, body_indices, size=requested.kernel)
    if requested.padding != current.padding:
        _update_layers(layers, body_indices, padding=requested.padding)
    if requested.pooling != current.pooling:
        pooling_indices = [index for index in body_indices if _get_downsampling([layers[index]]) != "none"]
        _update_layers(layers, pooling_indices or body_indices[:1], **CONV_FIELDS_BY_DOWNSAMPLING[requested.pooling])
    if requested.norm != current.norm:
        _update_layers(layers, [stem_index, *body_indices], norm=requested.norm)


def _set_dropout_rate(layers: list[Layer], rate: float) -> None:
    """Add, update or remove the last dropout layer."""
    dropout_indices = _find_indices(layers, Dropout)
    if not dropout_indices:
        layers.append(Dropout(type="dropout", rate=rate))
    elif rate:
        _update_layers(layers, dropout_indices[-1:], rate=rate)
    else:
        del layers[dropout_indices[-1]]


def _insert_residual_blocks(layers: list[Layer], anchor_index: int, count: int) -> None:
    """Insert `count` blocks after the convolution at `anchor_index`, each with a shape-preserving copy of it."""
    for _ in range(count):
        convolution = layers[anchor_index].model_copy(update=RESIDUAL_CONV_FIELDS)
        layers.insert(anchor_index + 1, Residual(type="residual", layers=(convolution,)))


def _reconcile_shapes(layers: list[Layer], recipe: Recipe, shape: model_summary.Shape) -> None:
    """Pad each convolution whose input is too small, and match each residual block's filters to its input."""
    input_filters = 0
    for index, layer in enumerate(layers):
        if isinstance(layer, Conv):
            input_filters = layer.filters
            min_input_size = layer.size + layer.stride * (layer.pool - 1)
            if min(shape[:2]) < min_input_size:
                layers[index] = layer.model_copy(update={"padding": "same"})
        elif isinstance(layer, Residual) and input_filters:
            *first_layers, last_layer = layer.layers
            if isinstance(last_layer, Conv):
                last_layer = last_layer.model_copy(update={"filters": input_filters})
                layers[index] = layer.model_copy(update={"layers": (*first_layers, last_layer)})
        with suppress(ValueError):  # The trial reports an invalid layer when it builds the network.
            shape = model_summary.summarize_layer(recipe, layers[index], shape).output_shape
