"""Decode small image files with identical headers as a batch, since parsing a header takes longer than the pixels."""

import io
import math
import re
import struct
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from PIL import Image

from kaggle_digits.data.io.image_decoding import decode_image

MIN_BATCH_SIZE = 8
# The product of these two stays below the maximum height of a JPEG.
MAX_BATCH_SIZE = 1000
MAX_BATCHED_IMAGE_SIZE = 64

JPEG_START_OF_FRAME = b"\xff\xc0"  # Of a baseline JPEG.
JPEG_START_OF_SCAN = b"\xff\xda"
JPEG_DEFINE_RESTART_INTERVAL = b"\xff\xdd"
JPEG_END_OF_IMAGE = b"\xff\xd9"
JPEG_RESTART_MARKERS = [bytes([0xFF, 0xD0 + index % 8]) for index in range(MAX_BATCH_SIZE)]
JPEG_MARKER_PATTERN = re.compile(rb"\xff[^\0]")
JPEG_MARKER_LENGTH = 2
JPEG_RESTART_SEGMENT_LENGTH = 4
JPEG_GRAYSCALE_SCAN_HEADER_LENGTH = 10
JPEG_HEIGHT_OFFSET = 5  # From the start-of-frame marker.
JPEG_BLOCK_SIZE = 8

PNG_DATA_CHUNK_TYPE = b"IDAT"
PNG_END_CHUNK = b"\0\0\0\0IEND\xaeB`\x82"
PNG_FIELD_LENGTH = 4  # Of a chunk's length, type and checksum.


def decode_batches(contents: Sequence[bytes]) -> Iterator[tuple[list[int], np.ndarray]]:
    """Decode the files that can be batched, to exactly the pixels of `decode_image`, and skip the others.

    Args:
        contents: The bytes of at most `MAX_BATCH_SIZE` image files.

    Yields:
        Indices into `contents`, and their pixels of shape (len(indices), height, width, channel_count).
    """
    for header, indices in _group_by_header(contents).items():
        if len(indices) < MIN_BATCH_SIZE:
            continue
        try:
            pixels = _decode_batch([contents[index] for index in indices], len(header))
        except Exception:  # `decode_image` reports the error for the individual file.
            continue
        if pixels is None:
            continue
        is_grayscale = (pixels[..., :1] == pixels).all(axis=(1, 2, 3))
        for mask, channel_count in ((is_grayscale, 1), (~is_grayscale, 3)):
            yield np.array(indices)[mask].tolist(), np.ascontiguousarray(pixels[mask][..., :channel_count])


def _group_by_header(contents: Sequence[bytes]) -> dict[bytes, list[int]]:
    """Return the indices of the complete JPEG and PNG files, by the bytes that precede their pixel data."""
    indices_by_header = defaultdict(list)
    for index, content in enumerate(contents):
        header_length = 0
        if content.endswith(JPEG_END_OF_IMAGE):
            header_length = content.find(JPEG_START_OF_SCAN)
        elif content.endswith(PNG_END_CHUNK) and content.count(PNG_DATA_CHUNK_TYPE) == 1:
            header_length = content.find(PNG_DATA_CHUNK_TYPE) - PNG_FIELD_LENGTH
        if header_length > 0:
            indices_by_header[content[:header_length]].append(index)
    return indices_by_header


def _decode_batch(contents: list[bytes], header_length: int) -> np.ndarray | None:
    """Return the pixels of files with one header, or None if they must be decoded individually."""
    first_image = Image.open(io.BytesIO(contents[0]), formats=("JPEG", "PNG"))
    codec, _, _, codec_arguments = first_image.tile[0]  # `getexif` loads a PNG, which clears `tile`.
    if not _is_batchable(first_image):
        return None
    mode = first_image.mode
    size = first_image.size
    width, height = size

    pixels = None
    if codec == "jpeg" and mode == "L":
        pixels = _decode_stacked_jpegs(contents, header_length, height, width)
    if pixels is None:
        streams = contents if codec == "jpeg" else [_extract_png_data(content, header_length) for content in contents]
        buffer = b"".join(Image.frombytes(mode, size, stream, codec, codec_arguments).tobytes() for stream in streams)
        pixels = np.frombuffer(buffer, np.uint8).reshape(len(contents), height, width, -1)

    expected_last_pixels = decode_image(contents[-1], MAX_BATCHED_IMAGE_SIZE).pixels
    return pixels if (pixels[-1] == expected_last_pixels).all() else None


def _is_batchable(image: Image.Image) -> bool:
    return (
        max(image.size) <= MAX_BATCHED_IMAGE_SIZE
        and image.mode in ("L", "RGB")
        and not image.has_transparency_data
        and not image.getexif()
        and "interlace" not in image.info
    )


def _extract_png_data(content: bytes, header_length: int) -> bytes:
    declared_length = int.from_bytes(content[header_length : header_length + PNG_FIELD_LENGTH])
    data = content[header_length + 2 * PNG_FIELD_LENGTH : -len(PNG_END_CHUNK) - PNG_FIELD_LENGTH]
    if len(data) != declared_length:
        raise ValueError("other chunks follow the IDAT chunk")
    return data


def _decode_stacked_jpegs(contents: list[bytes], header_length: int, height: int, width: int) -> np.ndarray | None:
    """Decode grayscale baseline JPEGs as one tall JPEG, in which restart markers keep the images independent."""
    data_offset = header_length + JPEG_GRAYSCALE_SCAN_HEADER_LENGTH
    header = contents[0][:header_length]
    scan_header = contents[0][header_length:data_offset]
    if header.count(JPEG_START_OF_FRAME) != 1 or JPEG_DEFINE_RESTART_INTERVAL in header:
        return None
    scans = [
        content[data_offset:-JPEG_MARKER_LENGTH]
        for content in contents
        if content.startswith(scan_header, header_length)
    ]
    if len(scans) != len(contents) or JPEG_MARKER_PATTERN.search(b"\x01".join(scans)):
        return None

    block_row_count = math.ceil(height / JPEG_BLOCK_SIZE)
    block_count = block_row_count * math.ceil(width / JPEG_BLOCK_SIZE)
    padded_height = JPEG_BLOCK_SIZE * block_row_count
    stacked_header = bytearray(header)
    height_offset = header.find(JPEG_START_OF_FRAME) + JPEG_HEIGHT_OFFSET
    struct.pack_into(">H", stacked_header, height_offset, padded_height * len(scans))
    restart_interval = JPEG_DEFINE_RESTART_INTERVAL + struct.pack(">HH", JPEG_RESTART_SEGMENT_LENGTH, block_count)
    stacked_scan = b"".join(map(bytes.__add__, scans, JPEG_RESTART_MARKERS))[:-JPEG_MARKER_LENGTH]
    stacked_jpeg = b"".join([stacked_header, restart_interval, scan_header, stacked_scan, JPEG_END_OF_IMAGE])
    pixels = np.asarray(Image.open(io.BytesIO(stacked_jpeg)))
    return pixels.reshape(len(scans), padded_height, width, 1)[:, :height]
