import numpy as np
import pytest

from kaggle_digits import DigitsError
from kaggle_digits.data.readers.pixel_scale import rescale_pixels

ENCODERS = {
    "0..1": lambda pixels: pixels / 255,
    "divided by 256": lambda pixels: pixels / 256,
    "divided by 256, 3 decimals": lambda pixels: (pixels / 256).round(3),
    "-1..1": lambda pixels: pixels / 127.5 - 1,
    "divided by 128": lambda pixels: pixels / 128 - 1,
    "-0.5..0.5": lambda pixels: pixels / 255 - 0.5,
    "standardized": lambda pixels: (pixels / 255 - 0.1307) / 0.3081,
    "16 bits": lambda pixels: pixels.astype(np.uint16) * 257,
    "fractions up to 255": lambda pixels: pixels * 0.999,
}


def rescale(values):
    return rescale_pixels(values, "table", lambda image_index, pixel_index: f"index {image_index}, {pixel_index}")


@pytest.fixture
def pixels(small_dataset):
    return small_dataset.pixels.reshape(len(small_dataset), -1)


@pytest.mark.parametrize("encoding", ENCODERS)
def test_each_scale_is_restored_exactly(pixels, encoding):
    assert np.array_equal(rescale(ENCODERS[encoding](pixels)), pixels)


@pytest.mark.parametrize("is_inverted", [False, True])
@pytest.mark.parametrize("max_value", [1, 15, 16, 100])
def test_ink_on_a_reduced_scale_is_stretched(pixels, max_value, is_inverted):
    pixels = 255 - pixels if is_inverted else pixels
    values = (pixels / 255 * max_value).round().astype(np.uint8)
    assert np.abs(rescale(values) - pixels.astype(int)).max() <= 255 / max_value / 2 + 1


@pytest.mark.parametrize("shape_parameters", [(1, 1), (2, 2), (0.3, 3)], ids=["flat", "midtones", "night"])
def test_dark_photographs_are_not_stretched(shape_parameters):
    pixels = (np.random.default_rng(0).beta(*shape_parameters, (50, 1024)) * 16).round().astype(np.uint8)
    assert np.array_equal(rescale(pixels), pixels)
    assert np.array_equal(rescale(pixels / 255), pixels)


@pytest.mark.parametrize("encoding", ["0..1", "-1..1"])
@pytest.mark.parametrize("stray_value", [-3, 12.5, 300, np.nan])
def test_a_stray_value_is_rejected_and_does_not_change_the_scale(pixels, encoding, stray_value):
    values = ENCODERS[encoding](pixels)
    values[7, 9] = stray_value
    with pytest.raises(DigitsError, match=f"index 7, 9 contains {stray_value}"):
        rescale(values)
