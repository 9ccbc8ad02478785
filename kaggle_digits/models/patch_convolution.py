"""A convolution as one matrix product of gathered patches, for training on a CPU without XLA."""

from functools import cache
from typing import Any

import numpy as np

from kaggle_digits.backend.lazy_modules import Tensor, keras, tf

# oneDNN reorders the kernel in every call, which dominates where the output is small. Up to this many output pixels,
# the matrix product is faster. Above it, copying the patches costs more than it saves.
MAX_OUTPUT_AREA = 16


@cache
def get_patch_convolution_class() -> Any:
    """Return the layer's class, which is defined on first use because its base class needs Keras."""
    base_class: Any = keras.layers.Conv2D

    class PatchConvolution(base_class):
        """`Conv2D`, with the same weights and results. It is faster for small outputs with `valid` padding."""

        def convolution_op(self, inputs: Tensor, kernel: Tensor) -> Tensor:
            batch_size, height, width, filter_count = self.compute_output_shape(tuple(inputs.shape))
            if self.padding != "valid" or height * width > MAX_OUTPUT_AREA:
                return super().convolution_op(inputs, kernel)
            patches = _gather_patches(inputs, self.kernel_size, self.strides)
            outputs = tf.matmul(patches, tf.reshape(kernel, (-1, filter_count)))
            return tf.reshape(outputs, (batch_size, height, width, filter_count))

    return PatchConvolution


def _gather_patches(images: Tensor, kernel_size: tuple[int, int], strides: tuple[int, int]) -> Tensor:
    """Return a matrix with one row for each output pixel, in the order of a flattened kernel."""
    batch_size, height, width, channels = images.shape
    patch_length = kernel_size[0] * kernel_size[1] * channels
    if (height, width) == kernel_size:
        return tf.reshape(images, (-1, patch_length))
    pixel_indices = np.arange(batch_size * height * width, dtype=np.int32).reshape(batch_size, height, width)
    windows = np.lib.stride_tricks.sliding_window_view(pixel_indices, kernel_size, axis=(1, 2))
    patch_indices = windows[:, :: strides[0], :: strides[1]].reshape(-1)
    # The gradient of a gather is sparse, and the reshape before it converts that to a dense sum.
    return tf.reshape(tf.gather(tf.reshape(images, (-1, channels)), patch_indices), (-1, patch_length))
