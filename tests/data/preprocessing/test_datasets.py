from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

from kaggle_digits import DigitsError
from kaggle_digits.data.dataset import ImageDataset
from kaggle_digits.data.preprocessing.datasets import preprocess_dataset
from kaggle_digits.data.preprocessing.preprocessor import Preprocessor, is_mnist_form, resize_image
from kaggle_digits.data.preprocessing.selection import choose_for_table
from kaggle_digits.data.preprocessing.tone import Tone
from kaggle_digits.store.workspace import Workspace
from tests.support.image_files import save_class_directories
from tests.support.plain_images import create_garments, create_photographs

DIGIT_PREPROCESSOR = Preprocessor("digits", (28, 28, 1))
# The background and foreground intensities of each encoding.
ENCODINGS = {"inverted": (255, 0), "dim": (0, 64), "dim and inverted": (64, 0), "gray paper": (200, 90)}


def encode(dataset, background, foreground):
    levels = background + dataset.pixels / 255 * (foreground - background)
    return replace(dataset, pixels=levels.round().astype(np.uint8))


def get_max_difference(first, second):
    return np.abs(first.pixels.astype(int) - second.pixels).max()


def test_clean_tables_are_returned_unchanged(digits):
    for dataset in (digits, create_garments()):
        assert preprocess_dataset(dataset, choose_for_table(dataset.pixels[::10], "auto", 0)) is dataset


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_encoded_digits_are_converted_and_keep_their_digest(digits, encoding):
    encoded = encode(digits, *ENCODINGS[encoding])
    assert choose_for_table(encoded.pixels[::10], "auto", 0) == DIGIT_PREPROCESSOR
    dataset = preprocess_dataset(encoded, DIGIT_PREPROCESSOR)
    assert get_max_difference(dataset, digits) <= 2
    assert dataset.digest == encoded.digest


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_other_plain_images_are_converted_in_both_directions(encoding):
    usual = create_garments()
    encoded = encode(usual, *ENCODINGS[encoding])
    for training, test in ((usual, encoded), (encoded, usual)):
        preprocessor = choose_for_table(training.pixels, "auto", 0)
        assert preprocessor.kind == "resize"
        assert preprocess_dataset(training, preprocessor) is training
        assert get_max_difference(preprocess_dataset(test, preprocessor), training) <= 2
        assert get_max_difference(preprocess_dataset(test.select([0]), preprocessor), training.select([0])) <= 2


def test_image_files_have_a_tone_that_survives_the_cache(tmp_path):
    garments = create_garments()
    usual = save_class_directories(tmp_path / "usual", garments)
    inverted = save_class_directories(tmp_path / "inverted", encode(garments, 255, 0))
    for _ in range(2):
        workspace = Workspace(tmp_path)
        preprocessor = workspace.loader.choose_preprocessor(workspace.loader.discover_source(inverted, "train"))
        assert preprocessor.tone == Tone(background=255, foreground=0)
        expected = workspace.load_dataset(inverted).pixels
        assert np.array_equal(workspace.load_dataset(usual, "test", preprocessor).pixels, expected)


def test_table_of_mixed_polarity_is_converted_image_by_image(digits):
    pixels = digits.pixels.copy()
    pixels[::3] = ~pixels[::3]
    assert get_max_difference(preprocess_dataset(replace(digits, pixels=pixels), DIGIT_PREPROCESSOR), digits) == 0


@pytest.mark.parametrize("encoding", [(0, 255), *ENCODINGS.values(), (0, 16)])
def test_photographs_are_never_inverted_or_stretched(encoding):
    photographs = create_photographs()
    encoded = encode(photographs, *encoding)
    for training, test in ((photographs, encoded), (encoded, photographs)):
        assert preprocess_dataset(test, choose_for_table(training.pixels, "auto", 0)) is test


def test_brightness_that_varies_in_training_is_not_stretched():
    garments = create_garments()
    pixels = (garments.pixels * np.linspace(0.2, 1, len(garments))[:, None, None, None]).astype(np.uint8)
    darkest = replace(garments, pixels=pixels).select(slice(20))
    assert preprocess_dataset(darkest, choose_for_table(pixels, "auto", 0)) is darkest


def test_photographs_cannot_be_matched_to_plain_images():
    for preprocessor in (DIGIT_PREPROCESSOR, choose_for_table(create_garments().pixels, "auto", 0)):
        with pytest.raises(DigitsError, match="plain background"):
            preprocess_dataset(create_photographs(), preprocessor)


def test_small_cropped_digits_are_enlarged_to_mnist_form(digits):
    originals = digits.pixels[::20]
    crops = [pixels[ndimage.find_objects(np.sign(pixels))[0]] for pixels in originals[:5]]
    crops += list(originals[5:, 4:24, 4:24])
    small_pixels = np.stack([resize_image(np.ascontiguousarray(pixels), (8, 8, 1)) for pixels in crops])
    dataset = preprocess_dataset(ImageDataset(small_pixels, np.arange(len(crops))), DIGIT_PREPROCESSOR)
    assert not dataset.problem_mask.any()
    assert is_mnist_form(dataset.pixels).all()


def test_single_faint_image_is_stretched(digits):
    pixels, problem = DIGIT_PREPROCESSOR.apply(encode(digits, 0, 16).pixels[0])
    assert not problem
    assert np.abs(pixels.astype(int) - digits.pixels[0]).max() <= 8
