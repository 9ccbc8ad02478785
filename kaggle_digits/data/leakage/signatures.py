"""Signatures: thumbnails that barely change when an image is re-encoded, inverted, rescaled, padded or resized."""

from dataclasses import dataclass

import numpy as np

SIGNATURE_SIZE = 12  # Height and width. Runs store signatures, so a change to this module changes their format.
BATCH_PIXEL_COUNT = 2**18  # A batch of this size stays in the CPU's cache.
LUMA_WEIGHTS = np.array([0.299, 0.587, 0.114], np.float32)
NOISE_FRACTION = 8  # Contrast below the image's peak divided by this is compression noise.
INK_WINDOW_DEVIATIONS = 3.4  # The ink window's side, in root-mean-square distances from the center of mass.
KERNEL_RADIUS = 1.3  # Of the triangular resampling kernel, in signature pixels.
MAX_PADDING_RANGE = 12  # A border row or column with a smaller intensity range is padding.
INT8_PEAK = 127


@dataclass(frozen=True, eq=False)
class Signatures:
    """The signatures of a dataset's images.

    Attributes:
        ink: `int8`, of shape (image_count, SIGNATURE_SIZE**2): the contrast with the background, in a window that
            follows its center of mass and its spread.
        is_binary: Whether each image has only two intensities.
        frame: Like `ink`: the whole image without its padding. None unless the images are in color.
    """

    ink: np.ndarray
    is_binary: np.ndarray
    frame: np.ndarray | None = None

    def select(self, indices: np.ndarray) -> "Signatures":
        """Return the signatures at `indices`, which is an index array or a boolean mask."""
        frame = None if self.frame is None else self.frame[indices]
        return Signatures(self.ink[indices], self.is_binary[indices], frame)


def compute_signatures(pixels: np.ndarray, threshold: float | None = None) -> Signatures:
    """Return the signatures of images.

    Args:
        pixels: `uint8`, of shape (image_count, height, width, channel_count).
        threshold: If given, `ink` describes the images binarized at this fraction of their peak contrast.
    """
    image_count, height, width, channel_count = pixels.shape
    ink = np.empty((image_count, SIGNATURE_SIZE**2), np.int8)
    is_binary = np.empty(image_count, bool)
    frame = np.empty_like(ink) if channel_count > 1 else None
    batch_size = max(1, BATCH_PIXEL_COUNT // (height * width))
    for start in range(0, image_count, batch_size):
        batch = slice(start, start + batch_size)
        if frame is None:
            gray = pixels[batch, ..., 0]
        else:
            gray = np.rint(pixels[batch] @ LUMA_WEIGHTS).astype(np.uint8)
            frame[batch] = _sample_frame(gray)
        contrast = _subtract_background(gray)
        peak = contrast.max(axis=(1, 2), keepdims=True)
        is_binary[batch] = ((contrast == 0) | (contrast == peak)).all(axis=(1, 2))
        if threshold is None:
            noise_level = peak // NOISE_FRACTION
            ink[batch] = _sample_ink(np.maximum(contrast, noise_level) - noise_level)
        else:
            ink[batch] = _sample_ink(contrast > (peak * threshold).astype(np.uint8))
    return Signatures(ink, is_binary, frame)


def to_unit_vectors(thumbnails: np.ndarray) -> np.ndarray:
    """Return `ink` or `frame` as vectors whose dot product is the correlation. That of a uniform image is zero."""
    vectors = thumbnails.astype(np.float32)
    vectors /= np.sqrt(np.einsum("ij,ij->i", vectors, vectors)).clip(1)[:, None]
    return vectors


def transpose_thumbnails(thumbnails: np.ndarray) -> np.ndarray:
    """Return the `ink` or `frame` of the transposed images."""
    return thumbnails.reshape(-1, SIGNATURE_SIZE, SIGNATURE_SIZE).transpose(0, 2, 1).reshape(thumbnails.shape)


def _subtract_background(gray: np.ndarray) -> np.ndarray:
    """Return each pixel's absolute difference from the median of its image's border."""
    border = np.concatenate([gray[:, 0], gray[:, -1], gray[:, :, 0], gray[:, :, -1]], axis=1).astype(np.int32)
    background = np.sort(border)[:, border.shape[1] // 2, None, None].astype(np.uint8)
    return np.asarray(np.maximum(gray, background) - np.minimum(gray, background))


def _sample_ink(contrast: np.ndarray) -> np.ndarray:
    images = contrast.astype(np.float32)
    _, height, width = images.shape
    row_center, row_variance = _compute_moments(images @ np.ones(width, np.float32))
    column_center, column_variance = _compute_moments(np.ones(height, np.float32) @ images)
    extent = INK_WINDOW_DEVIATIONS * np.sqrt(row_variance + column_variance)
    row_weights = _compute_resampling_weights(row_center, extent, height)
    column_weights = _compute_resampling_weights(column_center, extent, width)
    return _quantize(row_weights @ images @ column_weights.transpose(0, 2, 1))


def _compute_moments(profiles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean and the variance of the coordinate, weighted by each row of `profiles`."""
    coordinates = np.arange(profiles.shape[1], dtype=np.float32)
    mass = profiles.sum(axis=1).clip(1)
    mean = profiles @ coordinates / mass
    return mean, (profiles @ coordinates**2 / mass - mean**2).clip(0)


def _sample_frame(gray: np.ndarray) -> np.ndarray:
    row_weights = _compute_frame_weights(np.ptp(gray, axis=2) > MAX_PADDING_RANGE)
    column_weights = _compute_frame_weights(np.ptp(gray, axis=1) > MAX_PADDING_RANGE)
    return _quantize(row_weights @ gray.astype(np.float32) @ column_weights.transpose(0, 2, 1))


def _compute_frame_weights(has_content: np.ndarray) -> np.ndarray:
    """Return the resampling weights for the span from the first to the last True in each row of `has_content`."""
    length = has_content.shape[1]
    first, last = has_content.argmax(axis=1), length - 1 - has_content[:, ::-1].argmax(axis=1)
    # The kernel stays inside the span, so that no padding is sampled.
    extent = (last - first) * SIGNATURE_SIZE / (SIGNATURE_SIZE - 1 + 2 * KERNEL_RADIUS)
    weights = _compute_resampling_weights((first + last) / 2, extent, length)
    return np.asarray(weights / weights.sum(axis=2, keepdims=True))


def _compute_resampling_weights(centers: np.ndarray, extents: np.ndarray, length: int) -> np.ndarray:
    """Return weights of shape (image_count, SIGNATURE_SIZE, length) that sample one window of each image's axis."""
    steps = (extents / SIGNATURE_SIZE).astype(np.float32)[:, None]
    positions = centers.astype(np.float32)[:, None] + steps * (
        np.arange(SIGNATURE_SIZE, dtype=np.float32) - (SIGNATURE_SIZE - 1) / 2
    )
    radii = (KERNEL_RADIUS * steps).clip(1)[:, :, None]
    # The image index is the last axis while the weights are computed, since NumPy is slow on short rows.
    weights = np.arange(length, dtype=np.float32)[:, None] - np.ascontiguousarray(positions.T)[:, None, :]
    np.abs(weights, out=weights)
    np.subtract(radii.ravel(), weights, out=weights)
    return np.ascontiguousarray(weights.clip(0, None, out=weights).transpose(2, 0, 1))


def _quantize(thumbnails: np.ndarray) -> np.ndarray:
    """Flatten each thumbnail, remove its mean, and scale it to the range of `int8`."""
    values = thumbnails.reshape(len(thumbnails), -1)
    values -= values.mean(axis=1, keepdims=True)
    values *= INT8_PEAK / np.abs(values).max(axis=1, keepdims=True).clip(1)
    return np.asarray(np.rint(values).astype(np.int8))
