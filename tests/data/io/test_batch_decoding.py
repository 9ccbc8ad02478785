import io

import numpy as np
import pytest

from kaggle_digits.data.io.batch_decoding import decode_batches
from kaggle_digits.data.io.image_decoding import decode_image, to_pil_image

IMAGE_COUNT = 20
TRUNCATED_INDEX = 3


def encode_images(images, mode, image_format, **save_options):
    contents = []
    for pixels in images:
        buffer = io.BytesIO()
        to_pil_image(pixels).convert(mode).save(buffer, image_format, **save_options)
        contents.append(buffer.getvalue())
    return contents


def assert_batches_match_single_files(contents):
    """Truncate one file, and assert that all others are batched, with the pixels of `decode_image`."""
    contents[TRUNCATED_INDEX] = contents[TRUNCATED_INDEX][:-20]
    pixels_by_index = {}
    for indices, batch in decode_batches(contents):
        pixels_by_index.update(zip(indices, batch, strict=True))
    assert sorted(pixels_by_index) == [index for index in range(IMAGE_COUNT) if index != TRUNCATED_INDEX]
    for index, pixels in pixels_by_index.items():
        assert np.array_equal(pixels, decode_image(contents[index], 64).pixels)


@pytest.mark.parametrize("mode", ["L", "RGB"])
@pytest.mark.parametrize(
    ("image_format", "save_options"),
    [("JPEG", {}), ("JPEG", {"restart_marker_blocks": 2}), ("PNG", {}), ("PNG", {"dpi": (72, 72)})],
)
def test_a_batch_has_the_pixels_of_its_single_files(mode, image_format, save_options):
    rng = np.random.default_rng(0)
    images = [rng.integers(0, 256, (19, 13, 3 if index % 2 else 1), np.uint8) for index in range(IMAGE_COUNT)]
    assert_batches_match_single_files(encode_images(images, mode, image_format, **save_options))


@pytest.mark.parametrize("mode", ["L", "RGB"])
def test_a_batch_of_progressive_jpegs_has_the_pixels_of_its_single_files(mode):
    # A progressive JPEG's header has Huffman tables that are optimized for the means of its 8x8 blocks. Permuting the
    # rows within each block gives different images with the same header.
    rng = np.random.default_rng(0)
    block_rows = rng.integers(0, 256, (3, 8, 16, 3), np.uint8)
    images = [block_rows[:, rng.permutation(8)].reshape(24, 16, 3) for _ in range(IMAGE_COUNT)]
    contents = encode_images(images, mode, "JPEG", progressive=True, subsampling="4:4:4")
    assert len(set(contents)) == IMAGE_COUNT
    assert_batches_match_single_files(contents)
