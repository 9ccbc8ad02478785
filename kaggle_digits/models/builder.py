"""Build Keras models from a recipe's list of layers."""

from collections.abc import Sequence

import numpy as np

from kaggle_digits.backend.devices import Device
from kaggle_digits.backend.lazy_modules import KerasModel, Tensor, keras
from kaggle_digits.config import model_summary
from kaggle_digits.config.layers import Conv, Dense, Dropout, GlobalPool, Layer, Norm, Pool, Residual
from kaggle_digits.config.recipe import Recipe
from kaggle_digits.models.fused_batch_normalization import get_fused_batch_normalization_class
from kaggle_digits.models.patch_convolution import get_patch_convolution_class

IMAGE_BATCH_RANK = 4
VECTOR_BATCH_RANK = 2
KERAS_NORMALIZATION_MOMENTUM = 0.99


def build_network(
    recipe: Recipe, image_shape: Sequence[int], class_count: int, training_device: Device | None = None
) -> KerasModel:
    """Return a model from raw pixels to logits. Its kernels are zero, so building it samples no weights.

    Args:
        recipe: Gives the layers and their width.
        image_shape: The height, width and channels of the input.
        class_count: The number of logits.
        training_device: If given, the model is for the train step on this device: it computes in the device's
            precision and omits `recipe.logit_scale`. Otherwise it has only standard float32 layers, and can be saved.

    Raises:
        DigitsError: If the network does not fit the images or the size limits.
    """
    model_summary.summarize_model(recipe, image_shape, class_count)
    pixels = keras.Input(tuple(image_shape))
    features = _LayerBuilder(recipe, training_device).build_features(pixels)
    logits = keras.layers.Dense(class_count, kernel_initializer="zeros", dtype="float32")(features)
    if training_device is None:
        logits = keras.layers.Rescaling(recipe.logit_scale, dtype="float32")(logits)
    return keras.Model(pixels, logits)


def sample_initial_weights(network: KerasModel, rng: np.random.Generator, *, zero_start: bool) -> list[np.ndarray]:
    """Return a value for each trainable variable: Glorot-uniform kernels, scales of one and biases of zero.

    Args:
        network: A result of `build_network`.
        rng: The source of randomness.
        zero_start: Whether the last layer's kernel is zero.
    """
    weights = [
        np.full(variable.shape, 1 if variable.name == "gamma" else 0, np.float32)
        for variable in network.trainable_variables
    ]
    kernels = [weight for weight in weights if weight.ndim > 1]
    if zero_start:
        kernels.pop()
    for kernel in kernels:
        fan_in_and_out = np.prod(kernel.shape[:-2]) * sum(kernel.shape[-2:])
        limit = np.sqrt(6 / fan_in_and_out)
        kernel[...] = rng.uniform(-limit, limit, kernel.shape)
    return weights


class _LayerBuilder:
    """Applies the Keras layers of a recipe's layer specifications to symbolic tensors."""

    def __init__(self, recipe: Recipe, training_device: Device | None) -> None:
        self._recipe = recipe
        self._training_device = training_device
        self._dtype_policy = "float32"
        if training_device and training_device.precision != "float32":
            self._dtype_policy = f"mixed_{training_device.precision}"

    def build_features(self, pixels: Tensor) -> Tensor:
        """Return the input of the classification layer, of shape (batch_size, feature_count)."""
        scaled_pixels = keras.layers.Rescaling(1 / 255, dtype=self._dtype_policy)(pixels)
        return self._flatten_features(self._apply_layers(self._recipe.network, scaled_pixels))

    def _apply_layers(self, layers: Sequence[Layer], features: Tensor) -> Tensor:
        for layer in layers:
            features = self._apply_layer(layer, features)
        return features

    def _apply_layer(self, layer: Layer, features: Tensor) -> Tensor:
        dtype = self._dtype_policy
        match layer:
            case Conv():
                return self._apply_convolution(layer, features)
            case Pool():
                return keras.layers.MaxPooling2D(layer.size, layer.stride or None, dtype=dtype)(features)
            case GlobalPool(kind="max"):
                return keras.layers.GlobalMaxPooling2D(dtype=dtype)(features)
            case GlobalPool():
                return keras.layers.GlobalAveragePooling2D(dtype=dtype)(features)
            case Norm():
                features = self._apply_normalization(features, scale=True)
                return self._apply_relu(features) if layer.relu else features
            case Dense():
                unit_count = self._recipe.scale_width(layer.units)
                dense = keras.layers.Dense(unit_count, activation="relu", kernel_initializer="zeros", dtype=dtype)
                return dense(self._flatten_features(features))
            case Dropout():
                return keras.layers.Dropout(layer.rate, dtype=dtype)(features)
            case Residual():
                return keras.layers.Add(dtype=dtype)([features, self._apply_layers(layer.layers, features)])

    def _apply_convolution(self, layer: Conv, features: Tensor) -> Tensor:
        device = self._training_device
        layer_class = keras.layers.Conv2D
        if device and device.kind == "cpu" and not device.xla and device.precision == "float32":
            layer_class = get_patch_convolution_class()
        features = layer_class(
            self._recipe.scale_width(layer.filters),
            layer.size,
            layer.stride,
            layer.padding,
            use_bias=not layer.norm,
            kernel_initializer="zeros",
            dtype=self._dtype_policy,
        )(features)
        if layer.pool > 1:
            features = keras.layers.MaxPooling2D(layer.pool, dtype=self._dtype_policy)(features)
        if layer.norm:
            features = self._apply_normalization(features, scale=False)
        if layer.relu:
            features = self._apply_relu(features)
        return features

    def _apply_normalization(self, features: Tensor, *, scale: bool) -> Tensor:
        device = self._training_device
        layer_class = keras.layers.BatchNormalization
        if device and not device.xla and len(features.shape) == IMAGE_BATCH_RANK:
            layer_class = get_fused_batch_normalization_class()
        # In training, the layer keeps the statistics of its last batch, and the train step averages them.
        momentum = 0.0 if device else KERAS_NORMALIZATION_MOMENTUM
        return layer_class(momentum=momentum, scale=scale, dtype=self._dtype_policy)(features)

    def _apply_relu(self, features: Tensor) -> Tensor:
        return keras.layers.Activation("relu", dtype=self._dtype_policy)(features)

    def _flatten_features(self, features: Tensor) -> Tensor:
        if len(features.shape) == VECTOR_BATCH_RANK:
            return features
        return keras.layers.Flatten(dtype=self._dtype_policy)(features)
