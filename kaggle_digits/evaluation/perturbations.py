"""The image perturbations that a report probes a model with.

Each function takes `uint8` pixels of shape (image_count, height, width, channels), a level, and the recipe's
`augment.edge`, which only the geometric ones use. It returns new pixels of the same shape.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from kaggle_digits.data.augmentation import augment_on_host

TRANSLATION_DIRECTIONS = np.array([(0, 1), (1, 0), (0, -1), (-1, 0)])  # As (y, x): right, down, left, up.
REFERENCE_WIDTH = 28  # The image width for which distances are given.


def rotate_images(pixels: np.ndarray, degrees: float, edge: str) -> np.ndarray:
    """Rotate the images clockwise by `degrees`, about their centres."""
    return _warp_images(pixels, edge, degrees=degrees)


def translate_images(pixels: np.ndarray, distance: float, edge: str) -> np.ndarray:
    """Translate by `distance` pixels. Successive images cycle through TRANSLATION_DIRECTIONS."""
    directions = TRANSLATION_DIRECTIONS[np.arange(len(pixels)) % len(TRANSLATION_DIRECTIONS)]
    return _warp_images(pixels, edge, offsets=distance * directions)


def scale_images(pixels: np.ndarray, percent: float, edge: str) -> np.ndarray:
    """Scale the content to `percent` of its size."""
    if edge == "mirror":
        edge = "nearest"  # Mirroring would fill the frame with copies of a shrunken image.
    return _warp_images(pixels, edge, scale=percent / 100)


def add_uniform_noise(pixels: np.ndarray, amplitude: float, edge: str) -> np.ndarray:
    """Add a random value between `-amplitude` and `amplitude` to each pixel value."""
    noise = 2 * np.random.default_rng(0).random(pixels.shape, np.float32) - 1
    return np.asarray((pixels + amplitude * noise).round().clip(0, 255), np.uint8)


def add_salt_noise(pixels: np.ndarray, percent: float, edge: str) -> np.ndarray:
    """Set a random `percent` of the pixels to white."""
    salt_mask = np.random.default_rng(0).random((*pixels.shape[:3], 1)) < percent / 100
    return np.where(salt_mask, np.uint8(255), pixels)


def binarize_images(pixels: np.ndarray, threshold: float, edge: str) -> np.ndarray:
    """Set the values from `threshold` up to 255, and the others to 0."""
    return np.where(pixels >= threshold, np.uint8(255), np.uint8(0))


def _warp_images(
    pixels: np.ndarray, edge: str, *, degrees: float = 0, scale: float = 1, offsets: np.ndarray | float = 0
) -> np.ndarray:
    cos = np.cos(np.radians(degrees)) / scale
    sin = np.sin(np.radians(degrees)) / scale
    matrices = np.tile(np.array([[cos, -sin, 0], [sin, cos, 0]], np.float32), (len(pixels), 1, 1))
    matrices[:, :, 2] -= offsets
    return augment_on_host(pixels, {"warp": matrices}, edge)


@dataclass(frozen=True, kw_only=True)
class Perturbation:
    """A perturbation function, the levels at which it is applied, and its texts in the report."""

    title: str
    axis_label: str
    description: str
    apply: Callable[[np.ndarray, float, str], np.ndarray]
    levels: tuple[float, ...]
    identity_level: float | None = 0  # The level that changes nothing, if there is one.
    is_distance: bool = False  # Whether the levels are pixels at REFERENCE_WIDTH.

    def get_levels(self, image_width: int) -> list[float]:
        """Return the levels. Distances are scaled to `image_width`, and rounded to integers."""
        if self.is_distance:
            return sorted({round(level * image_width / REFERENCE_WIDTH) for level in self.levels})
        return list(self.levels)


# The keys of both tables are public: they name the figures, and the probes in the report's JSON.

# Probes that measure the accuracy on many images, at each level.
CURVES = {
    "rotation": Perturbation(
        title="Rotation",
        axis_label="degrees, clockwise",
        description="Each image is rotated about its centre.",
        apply=rotate_images,
        levels=tuple(range(-60, 61, 15)),
    ),
    "shift": Perturbation(
        title="Shift",
        axis_label="pixels",
        description="Each image is moved left, right, up or down.",
        apply=translate_images,
        levels=(0, 2, 4, 6, 8),
        is_distance=True,
    ),
    "scale": Perturbation(
        title="Scale",
        axis_label="size, %",
        description="Each image is shrunk or enlarged.",
        apply=scale_images,
        levels=tuple(range(40, 161, 20)),
        identity_level=100,
    ),
    "noise": Perturbation(
        title="Noise",
        axis_label="largest change, of 255",
        description="Each pixel is made brighter or darker by a random amount.",
        apply=add_uniform_noise,
        levels=(0, 40, 80, 120, 160, 200),
    ),
    "white_pixels": Perturbation(
        title="White pixels",
        axis_label="white pixels, %",
        description="Pixels chosen at random are set to white.",
        apply=add_salt_noise,
        levels=(0, 3, 6, 9, 12, 15),
    ),
    "binarising": Perturbation(
        title="Binarising",
        axis_label="threshold, of 255",
        description="Values from the threshold up become 255, and the others 0.",
        apply=binarize_images,
        levels=(32, 80, 128, 176, 224),
        identity_level=None,
    ),
}

# Probes that record one image's class probabilities, at each level. A description completes "one image ...".
SWEEPS = {
    "turning": Perturbation(
        title="As it turns",
        axis_label="degrees, clockwise",
        description="turns full circle",
        apply=rotate_images,
        levels=tuple(range(-180, 181, 10)),
    ),
    "moving": Perturbation(
        title="As it moves",
        axis_label="pixels to the right",
        description="moves sideways",
        apply=translate_images,
        levels=tuple(range(-12, 13)),
        is_distance=True,
    ),
    "shrinking": Perturbation(
        title="As it shrinks",
        axis_label="size, %",
        description="shrinks",
        apply=scale_images,
        levels=tuple(range(100, 9, -5)),
        identity_level=100,
    ),
}
