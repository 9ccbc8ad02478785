"""`StrokeComponent`, a connected component of ink, with its geometry and its score."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

# A stroke's thickness is twice its area over its perimeter, but counting pixel edges overstates a diagonal perimeter.
THICKNESS_FACTOR = 2.4

# A component that fails one of these limits scores 0.
MIN_EXTENT_FRACTION = 0.018  # Of the image's longer side.
MIN_SHARPNESS = 0.22
MIN_ELONGATION = 2.8  # Extent over thickness.
MAX_ASPECT_RATIO = 6  # Width over height.
MAX_BORDER_ASPECT_RATIO = 3
MAX_FILL_FRACTION = 0.8  # Of the bounding box.
MAX_FILLED_ASPECT_RATIO = 0.5  # A narrower component may fill its bounding box, as a 1 does.

FULL_SCORE_SHARPNESS = 0.5

# Most components that touch the border are a table, a shadow or a ruled line. Some are a tightly cropped digit.
MAX_STRAIGHT_TORTUOSITY = 1.2
MIN_PERIPHERAL_OFFSET = 0.25
MAX_PERIPHERAL_EXTENT_FRACTION = 0.55  # Of the image's shorter side.
MAX_CENTERED_OFFSET = 0.2
STRAIGHT_BORDER_WEIGHT = 0.1
OFF_CENTER_BORDER_WEIGHT = 0.25
CENTERED_BORDER_WEIGHT = 0.8


@dataclass(frozen=True, eq=False)
class StrokeComponent:
    """A connected component of ink.

    Attributes:
        points: The row and column of each pixel, of shape (pixel_count, 2).
        contrast: How much the ink darkens the paper, as a fraction of the paper's brightness.
        paper_brightness: The mean intensity of the paper behind the component.
        depth: The mean intensity difference between the paper and the ink.
        sharpness: The intensity step across the outline, as a fraction of `depth`.
        perimeter: The length of the outline, in pixel edges.
        image_shape: The height and width of the whole image.
    """

    points: np.ndarray
    contrast: float
    paper_brightness: float
    depth: float
    sharpness: float
    perimeter: int
    image_shape: tuple[int, ...]

    @cached_property
    def box_start(self) -> np.ndarray:
        """The first row and column of the bounding box."""
        return np.asarray(self.points.min(axis=0))

    @cached_property
    def box_stop(self) -> np.ndarray:
        """The exclusive last row and column of the bounding box."""
        return np.asarray(self.points.max(axis=0) + 1)

    @property
    def box_size(self) -> np.ndarray:
        """The height and width of the bounding box."""
        return np.asarray(self.box_stop - self.box_start)

    @property
    def extent(self) -> int:
        """The longer side of the bounding box."""
        return int(self.box_size.max())

    @property
    def centroid(self) -> np.ndarray:
        return np.asarray(self.points.mean(axis=0))

    @property
    def thickness(self) -> float:
        return estimate_thickness(len(self.points), self.perimeter)

    @property
    def tortuosity(self) -> float:
        """The stroke's length over the diagonal of its bounding box. A straight stroke has 1."""
        return len(self.points) / self.thickness / float(np.hypot(*self.box_size))

    @property
    def center_offset(self) -> float:
        """The centroid's larger offset from the image's center, as a fraction of the image size: 0 to 0.5."""
        return float(np.abs(self.centroid / self.image_shape - 0.5).max())

    @cached_property
    def border_length(self) -> int:
        """The part of `perimeter` that lies on the image's border."""
        return int(np.count_nonzero((self.points == 0) | (self.points == np.subtract(self.image_shape, 1))))

    @property
    def touches_border(self) -> bool:
        return self.border_length > 0

    @cached_property
    def score(self) -> float:
        """How likely the component is the digit that was photographed. 0 rules it out."""
        if not self._has_stroke_shape():
            return 0
        sharpness_weight = min(1, self.sharpness / FULL_SCORE_SHARPNESS)
        score = self.depth * np.sqrt(self.perimeter) * sharpness_weight * (1 - self.center_offset)
        if self.touches_border:
            score *= self._get_border_weight()
        return float(score)

    def _has_stroke_shape(self) -> bool:
        height, width = self.box_size
        is_filled = len(self.points) > MAX_FILL_FRACTION * height * width and width > MAX_FILLED_ASPECT_RATIO * height
        max_aspect_ratio = MAX_BORDER_ASPECT_RATIO if self.touches_border else MAX_ASPECT_RATIO
        return bool(
            not is_filled
            and self.extent >= MIN_ELONGATION * self.thickness
            and width <= max_aspect_ratio * height
            and self.extent >= MIN_EXTENT_FRACTION * max(self.image_shape)
            and self.sharpness >= MIN_SHARPNESS
        )

    def _get_border_weight(self) -> float:
        center_offset = self.center_offset
        is_straight = self.tortuosity < MAX_STRAIGHT_TORTUOSITY
        is_large = self.extent > MAX_PERIPHERAL_EXTENT_FRACTION * min(self.image_shape)
        if center_offset > MIN_PERIPHERAL_OFFSET and (is_straight or is_large):
            return 0
        if is_straight:
            return STRAIGHT_BORDER_WEIGHT
        if center_offset > MAX_CENTERED_OFFSET:
            return OFF_CENTER_BORDER_WEIGHT
        return CENTERED_BORDER_WEIGHT


def estimate_thickness(area: int, perimeter: int) -> float:
    """Return the thickness of a stroke with `area` pixels and an outline of `perimeter` pixel edges."""
    return THICKNESS_FACTOR * area / perimeter


def measure_perimeter(mask: np.ndarray) -> int:
    """Return the number of pixel edges between the True and the False regions of `mask`, including its border."""
    padded_mask = np.pad(mask, 1)
    return sum(int(np.count_nonzero(np.diff(padded_mask, axis=axis))) for axis in (0, 1))


def measure_box_size(components: Sequence[StrokeComponent]) -> np.ndarray:
    """Return the height and width of the bounding box of all `components`."""
    box_start = np.min([component.box_start for component in components], axis=0)
    box_stop = np.max([component.box_stop for component in components], axis=0)
    return np.asarray(box_stop - box_start)


def create_mask(components: Sequence[StrokeComponent]) -> np.ndarray:
    """Return the pixels of all `components` as a boolean image that is cropped to their bounding box."""
    points = np.concatenate([component.points for component in components])
    rows, columns = (points - points.min(axis=0)).T
    mask = np.zeros(measure_box_size(components), bool)
    mask[rows, columns] = True
    return mask
