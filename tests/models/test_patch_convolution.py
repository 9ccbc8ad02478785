import numpy as np
import pytest

from kaggle_digits.backend.lazy_modules import keras, tf
from kaggle_digits.models.patch_convolution import get_patch_convolution_class


def compute_outputs_and_gradients(layer, images, kernel):
    layer.build(images.shape)
    with tf.GradientTape() as tape:
        tape.watch([images, kernel])
        outputs = layer.convolution_op(images, kernel)
        loss = tf.reduce_sum(tf.sin(outputs))
    return outputs, *tape.gradient(loss, [images, kernel])


@pytest.mark.parametrize(
    ("height", "width", "size", "stride", "padding"),
    [(3, 3, 3, 1, "valid"), (6, 5, 3, 1, "valid"), (8, 7, 3, 2, "valid"), (4, 4, 3, 2, "valid"), (4, 4, 3, 1, "same")],
)
def test_outputs_and_gradients_equal_those_of_conv2d(height, width, size, stride, padding):
    rng = np.random.default_rng(0)
    images = tf.constant(rng.standard_normal((2, height, width, 3), np.float32))
    kernel = tf.constant(rng.standard_normal((size, size, 3, 4), np.float32))

    actual, expected = (
        compute_outputs_and_gradients(layer_class(4, size, stride, padding), images, kernel)
        for layer_class in (get_patch_convolution_class(), keras.layers.Conv2D)
    )

    for actual_tensor, expected_tensor in zip(actual, expected, strict=True):
        np.testing.assert_allclose(actual_tensor, expected_tensor, atol=1e-3)
