"""Run a Keras model on batches of images."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from kaggle_digits.backend.devices import CPU_CORE_COUNT, Device, choose_device
from kaggle_digits.backend.lazy_modules import KerasModel, Tensor, keras, ops
from kaggle_digits.backend.operations import compile_function
from kaggle_digits.config.recipe import Recipe
from kaggle_digits.errors import DigitsError

MAX_BATCH_SIZE = {"cpu": 128, "gpu": 2048}
MIN_BATCH_SIZE = 4
MAX_FULL_BATCH_IMAGE_AREA = 64 * 64  # The batch size of larger images is reduced in proportion.
MAX_THREAD_COUNT = 4

BatchCallback = Callable[[int], None]


class Predictor:
    """One compiled forward pass of `model` on `device`, which serves any weights."""

    def __init__(self, model: KerasModel, device: Device) -> None:
        self.model = model
        self._device = device
        self._compiled_function = compile_function(self._compute_outputs, device.xla)
        height, width = model.input_shape[1:3]
        batch_fraction = min(1, MAX_FULL_BATCH_IMAGE_AREA / (height * width))
        self.batch_size = max(MIN_BATCH_SIZE, int(MAX_BATCH_SIZE[device.kind] * batch_fraction))

    def set_weights(self, weights: Sequence[Tensor], buffers: Sequence[Tensor]) -> None:
        """Assign `weights` to the model's trainable variables, and `buffers` to its other variables."""
        variables = self.model.trainable_variables + self.model.non_trainable_variables
        for variable, value in zip(variables, [*weights, *buffers], strict=True):
            variable.assign(value)

    def predict(self, pixels: np.ndarray, on_batch_end: BatchCallback | None = None) -> np.ndarray:
        """Return what `predict_with_weights` returns for the model's own variables."""
        weights = [variable.value for variable in self.model.trainable_variables]
        buffers = [variable.value for variable in self.model.non_trainable_variables]
        return self.predict_with_weights(weights, buffers, pixels, on_batch_end)

    def predict_with_weights(
        self,
        weights: Sequence[Tensor],
        buffers: Sequence[Tensor],
        pixels: np.ndarray,
        on_batch_end: BatchCallback | None = None,
    ) -> np.ndarray:
        """Return the model's outputs, of shape (image_count, class_count).

        Args:
            weights: The values of the trainable variables.
            buffers: The values of the other variables.
            pixels: uint8 images, of shape (image_count, height, width, channels).
            on_batch_end: Receives the number of images in each finished batch, from any thread.

        Raises:
            DigitsError: If an output is not finite.
        """

        def predict_batch(start: int) -> np.ndarray:
            batch = pixels[start : start + self.batch_size]
            with self._device.activate():
                # Every batch is padded to the same size, so that the function is compiled once.
                padded_batch = ops.convert_to_tensor(np.resize(batch, (self.batch_size, *batch.shape[1:])))
                padded_outputs = ops.convert_to_numpy(self._compiled_function(weights, buffers, padded_batch))
            if on_batch_end:
                on_batch_end(len(batch))
            return np.asarray(padded_outputs[: len(batch)])

        batch_outputs = [predict_batch(0)]  # The first batch compiles the function, so it runs alone.
        thread_count = (
            CPU_CORE_COUNT if self._device.uses_single_threaded_ops else min(MAX_THREAD_COUNT, CPU_CORE_COUNT)
        )
        with ThreadPoolExecutor(thread_count) as executor:
            batch_outputs += executor.map(predict_batch, range(self.batch_size, len(pixels), self.batch_size))
        outputs = np.concatenate(batch_outputs)
        if not np.isfinite(outputs).all():
            raise DigitsError("The network's predictions are not finite. Lower learning_rate and muon_rate.")
        return outputs

    def _compute_outputs(self, weights: Sequence[Tensor], buffers: Sequence[Tensor], pixels: Tensor) -> Tensor:
        outputs, _ = self.model.stateless_call(weights, buffers, ops.cast(pixels, "float32"), training=False)
        return outputs


def predict_with_saved_model(model_path: Path, pixels: np.ndarray) -> np.ndarray:
    """Return the class probabilities of a saved model, on the device that `auto` chooses.

    Args:
        model_path: A run's `model.keras`.
        pixels: uint8 images, of shape (image_count, height, width, channels).
    """
    device = choose_device(Recipe(network=()))
    with device.activate():
        try:
            model = keras.saving.load_model(model_path, compile=False)
        except (OSError, ValueError, KeyError) as error:
            raise DigitsError(f"Cannot load {model_path}: {error}") from None
        return Predictor(model, device).predict(pixels)
