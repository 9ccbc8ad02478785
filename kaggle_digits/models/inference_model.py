"""The models that predict and are saved: from raw pixels to probabilities, in standard float32 layers."""

from collections.abc import Sequence

from kaggle_digits.backend.lazy_modules import KerasModel, Tensor, keras
from kaggle_digits.config.recipe import TTA_CROP_OFFSETS, Recipe
from kaggle_digits.metrics.calibration import MIN_SCALED_PROBABILITY


def build_member_model(network: KerasModel, recipe: Recipe, temperature: float = 1) -> KerasModel:
    """Return a model that averages the probabilities of `network` over the test-time augmentation.

    Args:
        network: A result of `build_network` without a training device.
        recipe: Decides the test-time augmentation.
        temperature: Calibrates the average.
    """
    pixels = keras.Input(network.input_shape[1:])
    views = [pixels]
    if recipe.tta and recipe.augment.flip:
        views.append(keras.ops.flip(pixels, axis=2))
    elif recipe.tta:
        padded_pixels = keras.layers.ZeroPadding2D(1, dtype="float32")(pixels)
        for top, left in TTA_CROP_OFFSETS:
            views.append(keras.layers.Cropping2D(((top, 2 - top), (left, 2 - left)), dtype="float32")(padded_pixels))
    probabilities = [keras.layers.Softmax(dtype="float32")(network(view)) for view in views]
    return keras.Model(pixels, _average_and_calibrate(probabilities, temperature))


def build_combined_model(member_models: Sequence[KerasModel], temperature: float) -> KerasModel:
    """Return a model that averages the probabilities of `member_models`, and calibrates them with `temperature`."""
    pixels = keras.Input(member_models[0].input_shape[1:])
    return keras.Model(pixels, _average_and_calibrate([model(pixels) for model in member_models], temperature))


def _average_and_calibrate(probabilities: list[Tensor], temperature: float) -> Tensor:
    """Compute in Keras what `apply_temperature` computes for the mean of `probabilities`."""
    average = keras.layers.Average(dtype="float32")(probabilities) if len(probabilities) > 1 else probabilities[0]
    if temperature == 1:
        return average
    log_probabilities = keras.ops.log(keras.ops.maximum(average, MIN_SCALED_PROBABILITY))
    logits = keras.layers.Rescaling(1 / temperature, dtype="float32")(log_probabilities)
    return keras.layers.Softmax(dtype="float32")(logits)
