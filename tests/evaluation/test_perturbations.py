import numpy as np
import pytest

from kaggle_digits.evaluation.perturbations import (
    CURVES,
    add_salt_noise,
    add_uniform_noise,
    binarize_images,
    rotate_images,
    scale_images,
    translate_images,
)


@pytest.fixture
def pixels():
    """Four black images, each with one bright pixel that is eight pixels above the centre."""
    pixels = np.zeros((4, 29, 29, 1), np.uint8)
    pixels[:, 6, 14] = 200
    return pixels


def find_brightest_coordinates(pixels):
    return [np.unravel_index(image.argmax(), image.shape[:2]) for image in pixels]


def test_rotation_is_clockwise(pixels):
    assert find_brightest_coordinates(rotate_images(pixels, 90, "black"))[0] == (14, 22)


def test_scaling_is_about_the_center(pixels):
    assert find_brightest_coordinates(scale_images(pixels, 50, "black"))[0] == (10, 14)


def test_translation_cycles_through_four_directions(pixels):
    assert find_brightest_coordinates(translate_images(pixels, 3, "black")) == [(6, 17), (9, 14), (6, 11), (3, 14)]


def test_salt_noise_changes_the_requested_percentage(pixels):
    assert (add_salt_noise(pixels, 20, "black") == 255).mean() == pytest.approx(0.2, abs=0.02)


def test_binarization_threshold_is_inclusive(pixels):
    assert binarize_images(pixels, 200, "black").max() == 255
    assert binarize_images(pixels, 201, "black").max() == 0


def test_uniform_noise_is_centered_and_bounded(pixels):
    noisy_pixels = add_uniform_noise(pixels + np.uint8(50), 40, "black")
    assert noisy_pixels.min() == 10
    assert np.median(noisy_pixels) == pytest.approx(50, abs=2)
    assert noisy_pixels.max() == pytest.approx(255, abs=45)


@pytest.mark.parametrize("name", [name for name, curve in CURVES.items() if curve.identity_level is not None])
def test_identity_level_changes_nothing(pixels, name):
    perturbation = CURVES[name]
    assert np.array_equal(perturbation.apply(pixels, perturbation.identity_level, "black"), pixels)
