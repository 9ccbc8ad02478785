import numpy as np
import pytest
from scipy.ndimage import affine_transform

from kaggle_digits.backend.operations import get_array_ops
from kaggle_digits.config.recipe import AugmentationConfig
from kaggle_digits.data.augmentation import augment_batch, augment_on_host, preview_augmentation, sample_parameters

GRADIENT_PIXELS = np.broadcast_to(np.arange(40, 200, 20, np.uint8)[None, None, :, None], (32, 8, 8, 3))


def augment_on_backend(images, parameters, step_index):
    ops = get_array_ops()
    step_parameters = {name: ops.convert_to_tensor(values[step_index]) for name, values in parameters.items()}
    return np.asarray(augment_batch(ops.convert_to_tensor(images), step_parameters, "black", ops))


def test_the_warp_is_bilinear_resampling():
    rng = np.random.default_rng(0)
    images = rng.uniform(0, 255, (3, 9, 12, 2)).astype(np.float32)
    parameters = sample_parameters(AugmentationConfig(rotation=40, shear=0.3, zoom=0.3, shift=3), np.ones(1), 3, rng)
    warped_images = augment_on_backend(images, parameters, step_index=0)

    center = np.array([4, 5.5])
    for image, warp, warped_image in zip(images, parameters["warp"][0], warped_images, strict=True):
        offset = center + warp[:, 2] - warp[:, :2] @ center
        expected = affine_transform(image[..., 1], warp[:, :2], offset, order=1, mode="grid-constant")
        assert np.allclose(warped_image[..., 1], expected, atol=0.01)


@pytest.mark.parametrize("key", ["elastic", "stroke", "erase"])
def test_an_augmentation_scales_with_its_strength(digits, key):
    images = digits.pixels[:16].astype(np.float32)
    strengths = np.array([0, 1])
    parameters = sample_parameters(AugmentationConfig(**{key: 1}), strengths, 16, np.random.default_rng(0))
    assert np.allclose(augment_on_backend(images, parameters, step_index=0), images, atol=0.01)
    assert 1 < np.abs(augment_on_backend(images, parameters, step_index=1) - images).mean() < 40


def test_flip_mirrors_some_images():
    images = preview_augmentation(GRADIENT_PIXELS, AugmentationConfig(flip=True))
    assert {tuple(image[3, :, 1]) for image in images} == {tuple(range(40, 200, 20)), tuple(range(180, 20, -20))}


def test_brightness_varies_within_its_limit():
    images = preview_augmentation(GRADIENT_PIXELS, AugmentationConfig(brightness=0.3))
    gains = images.mean(axis=(1, 2, 3)) / GRADIENT_PIXELS.mean()
    assert 0.69 < gains.min() < 0.8
    assert 1.2 < gains.max() < 1.31


@pytest.mark.parametrize(
    ("edge", "expected_pixels"), [("black", [0, 0, 40]), ("nearest", [40, 40, 40]), ("mirror", [80, 60, 40])]
)
def test_the_edge_mode_fills_pixels_from_outside_the_image(edge, expected_pixels):
    shift_right = {"warp": np.array([[[1, 0, 0], [0, 1, -2]]], np.float32)}
    assert augment_on_host(GRADIENT_PIXELS[:1], shift_right, edge)[0, 0, :3, 0].tolist() == expected_pixels
