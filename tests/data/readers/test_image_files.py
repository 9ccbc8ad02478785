import warnings

import numpy as np
import pytest
from PIL import Image

from kaggle_digits import DigitsError
from kaggle_digits.data.io.batch_decoding import MIN_BATCH_SIZE
from kaggle_digits.data.io.image_decoding import decode_image
from kaggle_digits.training.job import TrainingJob
from kaggle_digits.training.options import TrainingOptions
from tests.support.image_files import save_gray_images, save_image


def test_the_error_names_all_corrupt_images(workspace, tmp_path, package_directory):
    directory = save_gray_images(tmp_path / "set", ["a/1.png", "b/2.png"])
    (directory / "a/empty.jpg").touch()
    (directory / "a/phone.HEIC").write_bytes(b"\0\0\0\x18ftypheic")
    truncated_path = save_image(directory / "b/truncated.jpg", Image.effect_noise((64, 64), 50))
    truncated_path.write_bytes(truncated_path.read_bytes()[:900])
    corrupt_path = package_directory(directory)
    valid_path = save_gray_images(tmp_path / "valid", ["a/1.png", "b/2.png"])
    for options in (TrainingOptions(data=corrupt_path), TrainingOptions(data=valid_path, test=corrupt_path)):
        with pytest.raises(DigitsError, match=r"empty\.jpg.*phone\.HEIC.*truncated\.jpg"):
            TrainingJob.from_options(workspace, options)


@pytest.mark.parametrize("channel_count", [1, 3])
def test_progressive_jpegs_with_different_headers_are_all_read(workspace, tmp_path, channel_count):
    images = np.random.default_rng(0).integers(0, 256, (20, 19, 13, channel_count), np.uint8)
    paths = [save_image(tmp_path / f"set/{index}.jpg", image, progressive=True) for index, image in enumerate(images)]
    expected_pixels = [decode_image(path.read_bytes(), 64).pixels for path in paths]
    assert np.array_equal(workspace.load_dataset(tmp_path / "set").pixels, expected_pixels)


def test_pillow_warnings_are_suppressed_only_while_reading(workspace, tmp_path, monkeypatch):
    directory = save_gray_images(tmp_path / "set", [f"{index}.png" for index in range(MIN_BATCH_SIZE)])
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 50)  # Pillow warns about the 64 pixels of each image.
    with warnings.catch_warnings(record=True, action="always") as recorded_warnings:
        assert len(workspace.load_dataset(directory)) == MIN_BATCH_SIZE
        assert not recorded_warnings
        Image.open(directory / "0.png").close()
    assert [warning.category for warning in recorded_warnings] == [Image.DecompressionBombWarning]
