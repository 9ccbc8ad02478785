"""Preprocessing of photographs of handwritten digits."""

import io

import numpy as np
import pytest
from PIL import Image, ImageDraw
from scipy import ndimage

from kaggle_digits.data.io.image_decoding import decode_image, to_pil_image
from kaggle_digits.data.preprocessing.handwriting import BLANK_PROBLEM, MULTIPLE_DIGITS_PROBLEM, convert_to_mnist_form
from kaggle_digits.data.preprocessing.preprocessor import Preprocessor, is_mnist_form
from tests.support.photographs import CONDITIONS, create_photograph

DIGIT_PREPROCESSOR = Preprocessor("digits", (28, 28, 1))


def preprocess_file(content):
    return DIGIT_PREPROCESSOR.apply(decode_image(content, DIGIT_PREPROCESSOR.decode_size).pixels)


def compute_correlation(first_image, second_image):
    blurred = [ndimage.gaussian_filter(image.astype(float), 1).ravel() for image in (first_image, second_image)]
    return np.corrcoef(blurred)[0, 1]


def draw_strokes(*strokes, size=(300, 300), pen_width=6):
    image = Image.new("L", size, 235)
    for points in strokes:
        ImageDraw.Draw(image).line(points, fill=30, width=pen_width)
    return np.asarray(image)[..., None]


def encode_jpeg(pixels):
    buffer = io.BytesIO()
    to_pil_image(pixels).save(buffer, "JPEG")
    return buffer.getvalue()


def test_mnist_images_are_unchanged_even_after_jpeg_compression(digits):
    for original in digits.pixels[::5]:
        for image in (original, decode_image(encode_jpeg(original), 28).pixels):
            pixels, _ = DIGIT_PREPROCESSOR.apply(image)
            assert np.array_equal(pixels, image)


# The condition `everything` sometimes fails. The integration tests check its success rate.
@pytest.mark.parametrize("condition", [condition for condition in CONDITIONS if condition != "everything"])
def test_the_digit_is_extracted_from_a_photograph(digits, condition):
    rng = np.random.default_rng(0)
    for original in digits.pixels[[310, 720]]:
        pixels, problem = preprocess_file(create_photograph([original], condition, rng))
        assert not problem
        assert is_mnist_form(pixels, strict=True)
        assert compute_correlation(pixels, original) > 0.75


def test_a_small_off_center_digit_on_black_is_corrected(digits):
    original = digits.pixels[310]
    canvas = np.zeros((28, 28, 1), np.uint8)
    canvas[:14, 14:, 0] = np.asarray(to_pil_image(original).resize((14, 14)))
    pixels, _ = DIGIT_PREPROCESSOR.apply(canvas)
    assert compute_correlation(pixels, original) > 0.85


def test_a_thin_stroke_is_found_on_a_12_megapixel_page():
    page = draw_strokes([(900, 700), (1010, 700), (940, 880)], size=(4000, 3000), pen_width=5)
    pixels, problem = preprocess_file(encode_jpeg(page))
    expected_pixels, _ = convert_to_mnist_form(draw_strokes([(90, 70), (200, 70), (130, 250)]))
    assert not problem
    assert compute_correlation(pixels, expected_pixels) > 0.9


@pytest.mark.parametrize(
    "condition", ["plain", "uneven", "shadow", "ruled", "squared", "specks", "chalk", "transparent"]
)
def test_a_blank_page_is_reported(condition):
    _, problem = preprocess_file(create_photograph([], condition, np.random.default_rng(0)))
    assert problem == BLANK_PROBLEM


@pytest.mark.parametrize(
    ("indices", "gap"),
    [([410, 210], 0.3), ([110, 120], 0.3), ([10, 810], 0), ([310, 710, 510], 0.8), ([210, 10, 220, 410], 0.35)],
)
def test_multiple_digits_are_reported(digits, indices, gap):
    _, problem = preprocess_file(create_photograph(digits.pixels[indices], "ruled", np.random.default_rng(0), gap))
    assert problem == MULTIPLE_DIGITS_PROBLEM


@pytest.mark.parametrize(
    "strokes",
    [
        [[(115, 80), (105, 145), (170, 150), (180, 200), (150, 235), (100, 225)], [(135, 70), (205, 60)]],
        [[(100, 70), (200, 70), (130, 240)], [(120, 155), (205, 155)]],
        [[(120, 60), (95, 170), (165, 170)], [(180, 70), (175, 245)]],
        [[(145, 60), (105, 110), (105, 200), (145, 240)], [(160, 60), (200, 110), (200, 200), (160, 240)]],
    ],
    ids=["5 with a detached bar", "crossed 7", "4 in two strokes", "0 in two halves"],
)
def test_separate_strokes_are_grouped_into_one_digit(strokes):
    pixels, problem = convert_to_mnist_form(draw_strokes(*strokes))
    assert not problem
    for stroke in strokes:
        single_stroke_pixels, _ = convert_to_mnist_form(draw_strokes(stroke))
        assert np.abs(pixels - single_stroke_pixels.astype(int)).max() > 200


@pytest.mark.parametrize("shape", [(1, 1, 1), (1, 900, 3), (3000, 2, 1)])
def test_an_image_with_a_degenerate_shape_is_blank(shape):
    _, problem = DIGIT_PREPROCESSOR.apply(np.full(shape, 200, np.uint8))
    assert problem == BLANK_PROBLEM
