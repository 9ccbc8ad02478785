"""Decode an image file into upright grayscale or RGB pixels."""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import NamedTuple

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from kaggle_digits.data.dataset import MAX_IMAGE_SIZE, compute_fingerprint
from kaggle_digits.errors import DigitsError

MAX_IMAGE_PIXELS = 2**27
MAX_IMAGE_BYTES = 2**28
IMAGE_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "PPM", "TIFF", "WEBP", "AVIF", "HEIF")
HEIF_SIGNATURE_PATTERN = re.compile(rb"....ftyp(hei[cmsx]|hev[cmsx]|mif1|msf1)", re.DOTALL)
MIN_DECODE_SIZE = 128  # An image up to this size is always decoded at full resolution.
DOWNSCALE_MARGIN = 2  # A downscaled image keeps this multiple of the decode size, for the final resampling.
ORIENTATION_INFO_KEYS = {"exif", "xmp", "Raw profile type exif"}
AXIS_SWAPPING_ORIENTATIONS = (5, 6, 7, 8)  # Values of the EXIF orientation tag.
GRAYSCALE_PRECHECK_STRIDE = 8
MIN_OPAQUE_ALPHA = 128
MIN_LIGHT_INTENSITY = 160
MAX_DARK_FRACTION_ON_BLACK = 0.001  # With fewer dark pixels among the opaque ones, the background is black.


class DecodedImage(NamedTuple):
    pixels: np.ndarray  # Shape (height, width, channel_count). It may be downscaled.
    source_size: tuple[int, int]  # The height and width at full resolution.
    fingerprint: bytes


@contextmanager
def suppress_pillow_warnings() -> Iterator[None]:
    """Ignore Pillow's warnings about invalid metadata, and about large images, which `MAX_IMAGE_PIXELS` limits.

    Warning filters belong to the process, so enter this around a thread pool and not inside its threads.
    """
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)
        warnings.filterwarnings("ignore", category=UserWarning, module="PIL")
        yield


def decode_image(content: bytes, decode_size: int) -> DecodedImage:
    """Decode an image file.

    Args:
        content: The file's bytes.
        decode_size: A large image may be downscaled, but not below this height and width.

    Raises:
        DigitsError: If the file cannot be decoded. The message continues a sentence that starts with the file's name.
    """
    formats = _list_builtin_formats()
    if HEIF_SIGNATURE_PATTERN.match(content):
        _register_heif_plugin()
        formats = (*formats, "HEIF")
    try:
        return _decode_with_pillow(content, decode_size, formats)
    except Image.DecompressionBombError:
        raise DigitsError(f"has more than the limit of {MAX_IMAGE_PIXELS:,} pixels") from None
    except UnidentifiedImageError:
        raise DigitsError(f"is not an image in one of the formats {', '.join(IMAGE_FORMATS)}") from None
    except Exception as error:  # Pillow's decoders raise many exception types on corrupt files.
        raise DigitsError(f"is corrupt ({error})") from None


def to_pil_image(pixels: np.ndarray) -> Image.Image:
    """Convert `pixels` of shape (height, width, 1 or 3) to an image of mode L or RGB."""
    return Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)


def _decode_with_pillow(content: bytes, decode_size: int, formats: tuple[str, ...]) -> DecodedImage:
    image: Image.Image = Image.open(io.BytesIO(content), formats=formats)
    width, height = image.size
    if width * height > MAX_IMAGE_PIXELS:
        raise Image.DecompressionBombError
    is_large = max(width, height) > MAX_IMAGE_SIZE
    is_draft = False
    if max(width, height) > MIN_DECODE_SIZE and image.format != "HEIF":
        # A JPEG's draft is the image at a fraction of its resolution. That of a HEIF file is an optional thumbnail,
        # which would make the fingerprint depend on `decode_size`.
        is_draft = image.draft(None, (decode_size, decode_size)) is not None
    image.load()
    if image.info.keys() & ORIENTATION_INFO_KEYS:
        if image.getexif().get(ExifTags.Base.Orientation) in AXIS_SWAPPING_ORIENTATIONS:
            width, height = height, width
        ImageOps.exif_transpose(image, in_place=True)
    if not is_draft:
        width, height = image.size
    image = _convert_to_opaque_8_bit(image)

    # The fingerprint must not depend on `decode_size`.
    fingerprint = None
    if is_draft:
        fingerprint = compute_fingerprint(content)
    elif is_large:
        fingerprint = compute_fingerprint(image.tobytes())
    downscale_factor = min(image.size) // (DOWNSCALE_MARGIN * decode_size)
    if is_large and downscale_factor > 1:
        image = image.reduce(downscale_factor)
    pixels = np.frombuffer(image.tobytes(), np.uint8).reshape(image.height, image.width, -1)
    if pixels.shape[2] == 3 and _has_equal_channels(pixels):
        pixels = pixels[..., :1].copy()
    return DecodedImage(pixels, (height, width), fingerprint or compute_fingerprint(pixels.data))


def _has_equal_channels(pixels: np.ndarray) -> bool:
    subsample = pixels[::GRAYSCALE_PRECHECK_STRIDE, ::GRAYSCALE_PRECHECK_STRIDE]  # Rules out most color images quickly.
    return bool((subsample[..., :1] == subsample).all() and (pixels[..., :1] == pixels).all())


@cache
def _list_builtin_formats() -> tuple[str, ...]:
    """Return the `IMAGE_FORMATS` that this build of Pillow can open."""
    Image.init()
    return tuple(name for name in IMAGE_FORMATS if name in Image.OPEN)


@cache
def _register_heif_plugin() -> None:
    import pillow_heif

    pillow_heif.register_heif_opener()


def _convert_to_opaque_8_bit(image: Image.Image) -> Image.Image:
    """Return `image` in mode L or RGB."""
    if image.mode.startswith(("I", "F")):
        return _scale_to_8_bit(image)
    if image.has_transparency_data:
        return _composite_on_background(image.convert("RGBA"))
    return image if image.mode in ("L", "RGB") else image.convert("RGB")


def _scale_to_8_bit(image: Image.Image) -> Image.Image:
    """Convert a grayscale image of 16-bit, 32-bit or floating-point values."""
    values = np.nan_to_num(np.asarray(image, np.float32))
    if image.mode == "F" and values.max() <= 1:
        full_scale = 1
    elif ";16" in image.mode or values.max() > 255 or image.format == "PPM":
        full_scale = 65535
    else:
        full_scale = 255
    return Image.fromarray((values * (255 / full_scale)).round().clip(0, 255).astype(np.uint8))


def _composite_on_background(image: Image.Image) -> Image.Image:
    """Composite an RGBA image on white, or on black if its opaque pixels are all light."""
    alpha = image.getchannel("A")
    opaque_mask = alpha.point([0] * MIN_OPAQUE_ALPHA + [255] * (256 - MIN_OPAQUE_ALPHA))
    histogram = image.convert("L").histogram(opaque_mask)
    is_light = sum(histogram[:MIN_LIGHT_INTENSITY]) < MAX_DARK_FRACTION_ON_BLACK * sum(histogram)
    background = Image.new("RGB", image.size, "black" if is_light else "white")
    background.paste(image, mask=alpha)
    return background
