import numpy as np
import pillow_heif
import pytest
from PIL import ExifTags, Image

from kaggle_digits.data.preprocessing.preprocessor import Preprocessor
from tests.support.image_files import save_image

ORIENTATION_ROTATED_90 = 6


def test_every_pixel_mode_is_decoded(workspace, tmp_path):
    red_image = Image.new("RGB", (8, 8), (200, 0, 0))
    palette_image = Image.new("P", (8, 8), 1)
    palette_image.putpalette([9, 9, 9, 0, 0, 200])
    cases = [
        ("png", Image.new("L", (8, 8), 90), {}, [90] * 3),
        ("bmp", red_image, {}, [200, 0, 0]),
        ("webp", red_image, {"lossless": True}, [200, 0, 0]),
        ("jpg", red_image.convert("CMYK"), {}, [200, 0, 0]),
        ("gif", palette_image, {}, [0, 0, 200]),
        ("png", palette_image, {"transparency": 1}, [255] * 3),
        ("png", Image.new("RGBA", (8, 8), (200, 0, 0, 128)), {}, [227, 127, 127]),
        ("png", Image.new("LA", (8, 8), (0, 51)), {}, [204] * 3),
        ("png", Image.new("I;16", (8, 8), 257 * 100), {}, [100] * 3),
        ("tif", Image.new("I;16B", (8, 8), 257 * 100), {}, [100] * 3),
        ("tif", Image.new("F", (8, 8), 0.2), {}, [51] * 3),
        ("png", Image.new("1", (8, 8), 1), {}, [255] * 3),
    ]
    expected_colors = []
    for index, (suffix, image, save_options, expected_color) in enumerate(cases):
        save_image(tmp_path / f"set/{index}.{suffix}", image, **save_options)
        expected_colors.append(expected_color)
    assert np.allclose(workspace.load_dataset(tmp_path / "set").pixels[:, 4, 4], expected_colors, atol=2)


@pytest.mark.parametrize(("suffix", "scale"), [("jpg", 1), ("jpg", 40), ("png", 1), ("tif", 1)])
def test_exif_orientation_is_applied(workspace, tmp_path, suffix, scale):
    upright_image = Image.linear_gradient("L").resize((20 * scale, 30 * scale))
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = ORIENTATION_ROTATED_90
    path = save_image(tmp_path / f"a.{suffix}", upright_image.rotate(90, expand=True), exif=exif)
    dataset = workspace.load_dataset(path, "test", Preprocessor("resize", (30, 20, 1)))
    assert dataset.source_sizes.tolist() == [[30 * scale, 20 * scale]]
    assert np.allclose(dataset.pixels[0, ..., 0], np.asarray(upright_image.resize((20, 30))), atol=6)


def test_a_heic_photo_is_decoded_upright(workspace, tmp_path):
    upright_image = Image.linear_gradient("L").resize((200, 300)).convert("RGB")
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = ORIENTATION_ROTATED_90
    path = tmp_path / "IMG_1.HEIC"
    pillow_heif.from_pillow(upright_image.rotate(90, expand=True)).save(path, exif=exif.tobytes())
    dataset = workspace.load_dataset(path, "test", Preprocessor("resize", (30, 20, 3)))
    assert dataset.source_sizes.tolist() == [[300, 200]]
    assert np.allclose(dataset.pixels[0], np.asarray(upright_image.resize((20, 30))), atol=6)
