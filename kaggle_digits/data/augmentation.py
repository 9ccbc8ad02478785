"""Augmentation. The host samples a few parameters for each image, and the device applies them inside the train step.

`augment_batch` takes its array functions as an argument, so the same code makes previews in NumPy.
"""

from types import SimpleNamespace
from typing import Any

import numpy as np

from kaggle_digits.config.recipe import AugmentationConfig

Tensor = Any

# One array for each enabled transformation. After the leading axes (step and image, or image alone), the shapes are:
#   stroke: ()      Positive to thicken, negative to thin.
#   warp:   (2, 3)  Maps (row, column, 1), measured from the center, to the source row and column. With an elastic
#                   distortion, the displacement of each control point follows those three columns.
#   light:  (2,)    Gain and offset.
#   erase:  (2,)    The square's center, in fractions of the height and width.
AugmentationParameters = dict[str, Tensor]

ELASTIC_GRID_SIZE = 5  # An elastic distortion is interpolated from this many control points along each axis.
ELASTIC_KERNEL_SCALE = 0.7  # Twice the variance of the Gaussian around a control point, in grid cells.
ERASE_SIZE_FRACTION = 0.3  # Of the image's height and width.
ERASE_CENTER_RANGE = (0.15, 0.85)
NO_ERASE_CENTER = -1  # So far outside the image that nothing is erased.
STROKE_WINDOW_SIZE = 3
MAX_PIXEL_VALUE = 255.0


def _compute_max_pool(images: np.ndarray, size: int, stride: int, padding: str) -> np.ndarray:
    """Compute `keras.ops.max_pool` in NumPy, for a `stride` of 1 and `same` padding only."""
    margin = (size // 2, size // 2)
    padded_images = np.pad(images, [(0, 0), margin, margin, (0, 0)], "edge")
    windows = np.lib.stride_tricks.sliding_window_view(padded_images, (size, size), (1, 2))
    return np.asarray(windows.max(axis=(-2, -1)))


NUMPY_OPS = SimpleNamespace(
    **vars(np), cast=np.asarray, gather=lambda values, indices: values[indices], max_pool=_compute_max_pool
)


def preview_augmentation(pixels: np.ndarray, config: AugmentationConfig, seed: int = 0) -> np.ndarray:
    """Return a random augmentation of each image, as a training at full strength applies it.

    Args:
        pixels: uint8 images, of shape (image_count, height, width, channels).
        config: The recipe's augmentation.
        seed: Seeds the parameters.
    """
    parameters = sample_parameters(config, np.ones(1), len(pixels), np.random.default_rng(seed))
    return augment_on_host(pixels, {name: values[0] for name, values in parameters.items()}, config.edge)


def augment_on_host(pixels: np.ndarray, parameters: AugmentationParameters, edge: str = "black") -> np.ndarray:
    """Return `augment_batch` of uint8 `pixels`, computed in NumPy and rounded to uint8."""
    images = augment_batch(pixels.astype(np.float32), parameters, edge, NUMPY_OPS)
    return np.asarray(images.round().clip(0, MAX_PIXEL_VALUE), np.uint8)


def sample_parameters(
    config: AugmentationConfig, strengths: np.ndarray, batch_size: int, rng: np.random.Generator
) -> AugmentationParameters:
    """Return float32 parameters for several steps, with leading axes (len(strengths), batch_size).

    Args:
        config: The limits of each transformation.
        strengths: One for each step, which multiplies those limits.
        batch_size: The number of images in a step.
        rng: The source of randomness.
    """
    shape = (len(strengths), batch_size)
    parameters = {}
    if config.rotation or config.shear or config.zoom or config.shift or config.elastic or config.flip:
        parameters["warp"] = _sample_warp(config, strengths, batch_size, rng)
    if config.stroke:
        parameters["stroke"] = _sample_uniform(config.stroke, strengths, batch_size, rng)
    if config.erase:
        erase_mask = rng.random(shape) < config.erase * strengths[:, None]
        centers = rng.uniform(*ERASE_CENTER_RANGE, (*shape, 2))
        parameters["erase"] = np.where(erase_mask[..., None], centers, NO_ERASE_CENTER)
    if config.brightness or config.contrast:
        brightness = 1 + _sample_uniform(config.brightness, strengths, batch_size, rng)
        contrast = 1 + _sample_uniform(config.contrast, strengths, batch_size, rng)
        offset = brightness * (1 - contrast) * (MAX_PIXEL_VALUE / 2)
        parameters["light"] = np.stack([brightness * contrast, offset], -1)
    return {name: values.astype(np.float32) for name, values in parameters.items()}


def augment_batch(images: Tensor, parameters: AugmentationParameters, edge: str, ops: Any) -> Tensor:
    """Apply one step's parameters to a batch.

    Args:
        images: float32 values from 0 to 255, of shape (batch_size, height, width, channels).
        parameters: Arrays whose first axis is the image.
        edge: What a warp reads outside the image: `black`, `nearest` or `mirror`.
        ops: The array functions: `NUMPY_OPS`, or the backend's from `get_array_ops`.
    """
    if "stroke" in parameters:
        images = _adjust_stroke_width(images, parameters["stroke"], ops)
    if "warp" in parameters:
        images = _warp_images(images, parameters["warp"], edge, ops)
    if "light" in parameters:
        images = _adjust_lighting(images, parameters["light"], ops)
    if "erase" in parameters:
        images = _erase_squares(images, parameters["erase"], ops)
    return images


def _sample_uniform(limit: float, strengths: np.ndarray, batch_size: int, rng: np.random.Generator) -> np.ndarray:
    """Return a value for each step and image, within plus or minus `limit` times the step's strength."""
    unit_values = 2 * rng.random((len(strengths), batch_size), np.float32) - 1
    return np.asarray(unit_values * (limit * strengths[:, None]).astype(np.float32))


def _sample_warp(
    config: AugmentationConfig, strengths: np.ndarray, batch_size: int, rng: np.random.Generator
) -> np.ndarray:
    angle = _sample_uniform(np.radians(config.rotation), strengths, batch_size, rng)
    shear = _sample_uniform(config.shear, strengths, batch_size, rng)
    vertical_scale = 1 + _sample_uniform(config.zoom, strengths, batch_size, rng)
    horizontal_scale = 1 + _sample_uniform(config.zoom, strengths, batch_size, rng)
    if config.flip:
        horizontal_scale *= rng.choice([-1, 1], horizontal_scale.shape)
    vertical_shift = _sample_uniform(config.shift, strengths, batch_size, rng)
    horizontal_shift = _sample_uniform(config.shift, strengths, batch_size, rng)

    cos, sin = np.cos(angle), np.sin(angle)
    row_terms = [vertical_scale * cos, horizontal_scale * sin, vertical_shift]
    column_terms = [vertical_scale * (shear * cos - sin), horizontal_scale * (cos + shear * sin), horizontal_shift]
    affine = np.stack([np.stack(row_terms, -1), np.stack(column_terms, -1)], 2)
    if not config.elastic:
        return affine
    displacements = rng.standard_normal((*affine.shape[:-1], ELASTIC_GRID_SIZE**2), np.float32)
    return np.concatenate([affine, displacements * (config.elastic * strengths)[:, None, None, None]], -1)


def _create_warp_basis(height: int, width: int) -> np.ndarray:
    """Return the per-pixel fields that a warp's coefficients weight: row, column, 1, and each control point's."""
    rows, columns = np.meshgrid(np.arange(height) - (height - 1) / 2, np.arange(width) - (width - 1) / 2, indexing="ij")
    affine_basis = np.stack([rows, columns, np.ones_like(rows)]).reshape(3, -1)
    elastic_basis = np.kron(_create_control_point_weights(height), _create_control_point_weights(width))
    return np.concatenate([affine_basis, elastic_basis]).astype(np.float32)


def _create_control_point_weights(length: int) -> np.ndarray:
    """Return each control point's weight at each pixel of an axis, normalized to keep the displacement's variance."""
    distances = np.linspace(0, ELASTIC_GRID_SIZE - 1, length) - np.arange(ELASTIC_GRID_SIZE)[:, None]
    weights = np.exp(-(distances**2) / ELASTIC_KERNEL_SCALE)
    return np.asarray(weights / np.linalg.norm(weights, axis=0))


def _compute_source_coordinates(coefficients: Tensor, basis: np.ndarray, length: int, edge: str, ops: Any) -> Tensor:
    """Return each pixel's source along one axis. The image spans 1 to `length`, between two black border pixels."""
    coordinates = coefficients @ basis + (length + 1) / 2
    if edge == "black":
        return ops.clip(coordinates, 0.0, length + 1.0)
    if edge == "mirror":
        coordinates = length - ops.abs(length - 1 - ops.abs(coordinates - 1))
    return ops.clip(coordinates, 1.0, float(length))


def _warp_images(images: Tensor, coefficients: Tensor, edge: str, ops: Any) -> Tensor:
    """Resample bilinearly, by gathering from a flat copy of the batch in which each image has a black border."""
    batch_size, height, width, channels = images.shape
    basis = _create_warp_basis(height, width)[: coefficients.shape[-1]]
    source_rows = _compute_source_coordinates(coefficients[:, 0], basis, height, edge, ops)
    source_columns = _compute_source_coordinates(coefficients[:, 1], basis, width, edge, ops)
    top_rows = ops.cast(source_rows, "int32")
    left_columns = ops.cast(source_columns, "int32")

    # The border is one pixel before the image and two after it, since the last coordinate has a neighbor too.
    padded_height, padded_width = height + 3, width + 3
    pixel_rows = ops.reshape(images, (batch_size, height, width * channels))
    padded_pixels = ops.reshape(ops.pad(pixel_rows, [[0, 0], [1, 2], [channels, 2 * channels]]), (-1, channels))
    image_offsets = np.arange(batch_size, dtype=np.int32)[:, None] * (padded_height * padded_width)
    top_left_indices = top_rows * padded_width + left_columns + image_offsets
    top_left, top_right, bottom_left, bottom_right = (
        ops.gather(padded_pixels, top_left_indices + offset) for offset in (0, 1, padded_width, padded_width + 1)
    )

    row_fractions = ops.expand_dims(source_rows - ops.cast(top_rows, "float32"), -1)
    column_fractions = ops.expand_dims(source_columns - ops.cast(left_columns, "float32"), -1)
    top = top_left + (top_right - top_left) * column_fractions
    bottom = bottom_left + (bottom_right - bottom_left) * column_fractions
    return ops.reshape(top + (bottom - top) * row_fractions, images.shape)


def _adjust_stroke_width(images: Tensor, amounts: Tensor, ops: Any) -> Tensor:
    """Blend each image with its dilation if its amount is positive, and with its erosion if it is negative."""
    amounts = ops.reshape(amounts, (-1, 1, 1, 1))
    signed_images = images * ops.sign(amounts)
    return images + amounts * (ops.max_pool(signed_images, STROKE_WINDOW_SIZE, 1, "same") - signed_images)


def _adjust_lighting(images: Tensor, gains_and_offsets: Tensor, ops: Any) -> Tensor:
    gains = ops.reshape(gains_and_offsets[:, 0], (-1, 1))
    offsets = ops.reshape(gains_and_offsets[:, 1], (-1, 1))
    flat_images = ops.reshape(images, (images.shape[0], -1))
    return ops.reshape(ops.clip(flat_images * gains + offsets, 0.0, MAX_PIXEL_VALUE), images.shape)


def _erase_squares(images: Tensor, centers: Tensor, ops: Any) -> Tensor:
    """Set a square around each image's entry of `centers` to black."""

    def compute_axis_mask(axis: int) -> Tensor:
        coordinates = np.linspace(0, 1, images.shape[1 + axis], dtype=np.float32)
        return ops.cast(ops.abs(centers[:, axis, None] - coordinates) < ERASE_SIZE_FRACTION / 2, "float32")

    row_mask, column_mask = compute_axis_mask(0), compute_axis_mask(1)
    return images * (1 - row_mask[:, :, None, None] * column_mask[:, None, :, None])
