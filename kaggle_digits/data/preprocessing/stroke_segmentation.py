"""Segment pen strokes from paper, shadows, ruled lines and the surroundings of the page."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from PIL import Image
from scipy import ndimage

from kaggle_digits.data.preprocessing.line_removal import estimate_line_contrast, remove_lines
from kaggle_digits.data.preprocessing.stroke_component import (
    MIN_EXTENT_FRACTION,
    MIN_PERIPHERAL_OFFSET,
    StrokeComponent,
    measure_perimeter,
)

# Contrast is how much ink darkens the paper, as a fraction of the paper's brightness.
MIN_DARK_INK_CONTRAST = 0.06
MIN_LIGHT_INK_CONTRAST = 2.5 * MIN_DARK_INK_CONTRAST
MIN_LINE_CONTRAST = 0.6 * MIN_DARK_INK_CONTRAST
MIN_EDGE_CONTRAST = 0.8 * MIN_DARK_INK_CONTRAST  # Across a component's outline.
CONTRAST_BRIGHTNESS_OFFSET = 25  # Added to the paper's brightness, so that noise on dark paper is not amplified.

# Estimating the paper. Strokes that are narrower than a window are separated from it.
WINDOW_FRACTIONS = (0.04, 0.13, 0.36)  # Of the image's longer side.
BLUR_SIGMA = 0.7
BLUR_TRUNCATE_SIGMAS = 3
MEDIAN_THUMBNAIL_SIZE = 24
MEDIAN_FILTER_SIZE = 13
BLANK_CHECK_BRIGHTNESS = 100  # The check for a blank image converts contrast to intensity at this paper brightness.

# Estimating noise, from the pixels that are at most slightly darker than the local median.
NOISE_SAMPLE_STRIDE = 3
PAPER_TOLERANCE_INTENSITY = 8
PAPER_TOLERANCE_FRACTION = 0.1
NOISE_QUANTILES = (0.16, 0.5, 0.84)  # The median, and one standard deviation on each side.
MIN_LINE_NOISE_RATIO = 3.5
MIN_INK_NOISE_RATIO = 5

# Labeling components. A divisor gives a length in pixels from the image's longer side.
MASK_MIN_CONTRAST_RATIO = 0.7  # Of the contrast that a whole component needs.
MASK_LOCAL_PEAK_RATIO = 0.38
LOCAL_PEAK_WINDOW_DIVISOR = 10
FRAGMENT_MERGE_DIVISOR = 350
MAX_COMPONENT_COUNT = 60
COMPONENT_CONTRAST_QUANTILE = 0.75
MIN_DEPTH_BELOW_MEDIAN_RATIO = 0.3
EDGE_WIDTH_DIVISOR = 80
MIN_EDGE_WIDTH = 3
OUTER_EDGE_QUANTILE = 0.3  # Low, so that both sides of a stroke must be bright, unlike those of a shadow's edge.
MAX_BORDER_PERIMETER_FRACTION = 0.28

# The texture of the surface that the page lies on: faint, peripheral, and on a dark background.
BRIGHTNESS_SAMPLE_STRIDE = 8
MAX_TEXTURE_BRIGHTNESS_RATIO = 0.45
MAX_TEXTURE_CONTRAST = 0.18

# A frame is a printed box, or a ring or a sheet's edge around a digit. Radii are fractions of its bounding box.
MIN_FRAME_INNER_RADIUS = 0.27
MIN_BOX_INNER_RADIUS = 0.4
MIN_BOX_ELONGATION = 25  # Elongation is extent over thickness.
MIN_BOX_ASPECT_RATIO = 0.8
MIN_FRAMED_SCORE_RATIO = 0.05
MIN_FRAMED_ELONGATION = 4
MIN_FRAMED_CONTRAST_RATIO = 0.3

# Scoring a segmentation.
SCORED_COMPONENT_COUNT = 3
MIN_SCORED_COMPONENT_RATIO = 0.5  # Of the highest score.

# A wider window's segmentation must exceed a narrower one's score by one of these factors.
DEFAULT_WINDOW_PENALTY = 1.05
LIGHTER_INK_WINDOW_PENALTY = 3
SHADOW_WINDOW_PENALTY = 10
MIN_SAME_INK_DEPTH_RATIO = 0.65
MIN_SHADOW_THICKNESS_RATIO = 3
MAX_SHADOW_SHARPNESS = 0.7
MAX_SHADOW_TORTUOSITY = 1.5
MIN_PEN_ELONGATION = 8
MIN_PEN_CONTRAST = 0.15

# Choosing between dark ink on light and light ink on dark.
LIGHT_INK_PENALTY = 1.5
MIN_SHEET_THICKNESS_RATIO = 4
MIN_ON_SHEET_ELONGATION = 6
MIN_ON_SHEET_SCORE_RATIO = 0.05


@dataclass(frozen=True, eq=False)
class _IntensityMaps:
    gray: np.ndarray  # The blurred image.
    paper: np.ndarray  # `gray` without the strokes that are narrower than one window.
    local_median: np.ndarray


def find_stroke_components(pixels: np.ndarray) -> list[StrokeComponent]:
    """Segment an image with the ink polarity and the window size that score best.

    Args:
        pixels: `uint8`, of shape (height, width, 1 or 3).

    Returns:
        The components in descending order of score. Empty if the image is blank.
    """
    dark_components = _find_dark_components(pixels, MIN_DARK_INK_CONTRAST)
    light_components = _find_dark_components(255 - pixels, MIN_LIGHT_INK_CONTRAST)
    if dark_components and light_components and _is_written_on_sheet(dark_components[0], light_components[0]):
        return dark_components
    if _score_segmentation(light_components) > LIGHT_INK_PENALTY * _score_segmentation(dark_components):
        return light_components
    return dark_components


def _find_dark_components(pixels: np.ndarray, min_contrast: float) -> list[StrokeComponent]:
    best_components: list[StrokeComponent] = []
    for components in _segment_at_scales(pixels, min_contrast):
        if not best_components:
            best_components = components
        elif components:
            penalty = _get_window_penalty(components[0], best_components[0])
            if _score_segmentation(components) > penalty * _score_segmentation(best_components):
                best_components = components
    return best_components


def _get_window_penalty(wide: StrokeComponent, narrow: StrokeComponent) -> float:
    """Compare two windows' best components. A wider window completes thick strokes, but it also admits shadows."""
    is_shadow = (
        wide.thickness > MIN_SHADOW_THICKNESS_RATIO * narrow.thickness
        and (wide.touches_border or wide.sharpness < MAX_SHADOW_SHARPNESS)
        and wide.tortuosity < MAX_SHADOW_TORTUOSITY
    )
    is_pen_stroke = (
        narrow.extent > MIN_PEN_ELONGATION * narrow.thickness
        and narrow.contrast > MIN_PEN_CONTRAST
        and not narrow.touches_border
    )
    if is_shadow and is_pen_stroke:
        return SHADOW_WINDOW_PENALTY
    # A thick stroke is as dark as its thin parts.
    if wide.paper_brightness - wide.depth > narrow.paper_brightness - MIN_SAME_INK_DEPTH_RATIO * narrow.depth:
        return LIGHTER_INK_WINDOW_PENALTY
    return DEFAULT_WINDOW_PENALTY


def _is_written_on_sheet(dark: StrokeComponent, light: StrokeComponent) -> bool:
    """Return whether the `light` component is the sheet of paper that the `dark` one is written on."""
    return (
        light.thickness > MIN_SHEET_THICKNESS_RATIO * dark.thickness
        and dark.extent > MIN_ON_SHEET_ELONGATION * dark.thickness
        and dark.score > MIN_ON_SHEET_SCORE_RATIO * light.score
    )


def _score_segmentation(components: list[StrokeComponent]) -> float:
    scores = [component.score for component in components[:SCORED_COMPONENT_COUNT]]
    return float(np.linalg.norm([score for score in scores if score > MIN_SCORED_COMPONENT_RATIO * scores[0]]))


def _segment_at_scales(pixels: np.ndarray, min_contrast: float) -> Iterator[list[StrokeComponent]]:
    """Yield the dark components for each of `WINDOW_FRACTIONS`, or nothing if the image is blank."""
    gray = _convert_to_gray(pixels)
    local_median = _compute_local_median(gray)
    long_side = max(gray.shape)
    dark_pixel_count = np.count_nonzero(local_median - gray > BLANK_CHECK_BRIGHTNESS * min_contrast)
    if dark_pixel_count < MIN_EXTENT_FRACTION * long_side:
        return
    for index, window_fraction in enumerate(WINDOW_FRACTIONS):
        odd_window_size = int(window_fraction * long_side) | 1
        maps = _IntensityMaps(gray, ndimage.grey_closing(gray, odd_window_size), local_median)
        contrast, noise = _compute_contrast(maps)
        if index == 0:  # Ruled lines and noise are fine structures, so the narrowest window measures them.
            min_line_contrast = max(MIN_LINE_CONTRAST, MIN_LINE_NOISE_RATIO * noise)
            horizontal_lines = estimate_line_contrast(contrast, min_line_contrast)
            vertical_lines = estimate_line_contrast(np.ascontiguousarray(contrast.T), min_line_contrast).T
            min_ink_contrast = max(min_contrast, MIN_INK_NOISE_RATIO * noise)
        yield _extract_components(remove_lines(contrast, horizontal_lines, vertical_lines), min_ink_contrast, maps)


def _convert_to_gray(pixels: np.ndarray) -> np.ndarray:
    """Return the blurred average of the darkest channel and the channel mean. Colored ink is dark in one channel."""
    channels = [pixels[..., channel].astype(np.float32) for channel in range(pixels.shape[2])]
    gray = (np.minimum.reduce(channels) + sum(channels) / len(channels)) / 2
    return np.asarray(ndimage.gaussian_filter(gray, BLUR_SIGMA, truncate=BLUR_TRUNCATE_SIGMAS))


def _compute_local_median(gray: np.ndarray) -> np.ndarray:
    thumbnail = Image.fromarray(gray).resize((MEDIAN_THUMBNAIL_SIZE, MEDIAN_THUMBNAIL_SIZE), Image.Resampling.NEAREST)
    median = ndimage.median_filter(np.asarray(thumbnail), MEDIAN_FILTER_SIZE)
    height, width = gray.shape
    return np.asarray(Image.fromarray(median).resize((width, height), Image.Resampling.BILINEAR))


def _compute_contrast(maps: _IntensityMaps) -> tuple[np.ndarray, float]:
    """Return each pixel's contrast, with the paper's median at 0, and its standard deviation on the paper."""
    contrast = (maps.paper - maps.gray) / (maps.paper + CONTRAST_BRIGHTNESS_OFFSET)
    grid = np.s_[::NOISE_SAMPLE_STRIDE, ::NOISE_SAMPLE_STRIDE]
    local_median = maps.local_median[grid]
    is_paper = local_median - maps.gray[grid] < PAPER_TOLERANCE_INTENSITY + PAPER_TOLERANCE_FRACTION * local_median
    if not is_paper.any():
        return contrast, 0
    lower, median, upper = np.quantile(contrast[grid][is_paper], NOISE_QUANTILES)
    return contrast - np.float32(median), min(median - lower, upper - median)


def _extract_components(contrast: np.ndarray, min_contrast: float, maps: _IntensityMaps) -> list[StrokeComponent]:
    """Return the components that may be strokes, in descending order of score. Empty if all score 0."""
    max_paper_brightness = maps.local_median[::BRIGHTNESS_SAMPLE_STRIDE, ::BRIGHTNESS_SAMPLE_STRIDE].max()
    components = [
        component
        for component in _measure_components(contrast, min_contrast, maps)
        if not _is_background(component, max_paper_brightness)
    ]
    components.sort(key=lambda component: -component.score)
    while components and _is_frame(components[0], components[1:]):
        components.pop(0)
    return components if _score_segmentation(components) else []


def _measure_components(contrast: np.ndarray, min_contrast: float, maps: _IntensityMaps) -> Iterator[StrokeComponent]:
    """Yield the connected components with the most ink, if they reach `min_contrast`."""
    long_side = max(contrast.shape)
    local_peak = ndimage.maximum_filter(contrast, long_side // LOCAL_PEAK_WINDOW_DIVISOR)
    ink_mask = contrast > np.maximum(MASK_MIN_CONTRAST_RATIO * min_contrast, MASK_LOCAL_PEAK_RATIO * local_peak)
    # A thin, faint stroke breaks into fragments, which dilation merges.
    dilated_mask = ndimage.maximum_filter(ink_mask, 1 + long_side // FRAGMENT_MERGE_DIVISOR)
    labels, label_count = ndimage.label(dilated_mask, np.ones((3, 3)))
    labels *= ink_mask
    boxes = ndimage.find_objects(labels)
    energies = np.bincount(labels[ink_mask], contrast[ink_mask] ** 2, label_count + 1)[1:]
    edge_width = max(MIN_EDGE_WIDTH, long_side // EDGE_WIDTH_DIVISOR)

    for index in np.argsort(-energies)[:MAX_COMPONENT_COUNT]:
        box = boxes[index]
        label = index + 1
        mask = labels[box] == label
        component_contrast = float(np.quantile(contrast[box][mask], COMPONENT_CONTRAST_QUANTILE))
        depth = float((maps.paper[box] - maps.gray[box])[mask].mean())
        # A region that is hardly darker than the local median is a gap between strokes of the opposite polarity.
        depth_below_median = (maps.local_median[box] - maps.gray[box])[mask].mean()
        if component_contrast < min_contrast or depth_below_median < MIN_DEPTH_BELOW_MEDIAN_RATIO * depth:
            continue
        padded_box = tuple(slice(max(0, span.start - edge_width), span.stop + edge_width) for span in box)
        yield StrokeComponent(
            points=np.argwhere(mask) + np.array([span.start for span in box]),
            contrast=component_contrast,
            paper_brightness=float(maps.paper[box][mask].mean()),
            depth=depth,
            sharpness=_measure_edge_step(maps.gray[padded_box], labels[padded_box] == label, edge_width) / depth,
            perimeter=measure_perimeter(mask),
            image_shape=contrast.shape,
        )


def _measure_edge_step(gray: np.ndarray, mask: np.ndarray, edge_width: int) -> float:
    """Return how much darker `gray` is just inside the outline of `mask` than just outside it."""
    outer_edge = ndimage.maximum_filter(mask, 2 * edge_width + 1) & ~mask
    inner_edge = mask & ~ndimage.minimum_filter(mask, 2 * edge_width + 1)
    if not outer_edge.any() or not inner_edge.any():
        return 0
    return float(np.quantile(gray[outer_edge], OUTER_EDGE_QUANTILE) - np.median(gray[inner_edge]))


def _is_background(component: StrokeComponent, max_paper_brightness: float) -> bool:
    """Return whether `component` is surface texture, a region along the image's border, or too blurred for ink."""
    is_texture = (
        component.paper_brightness < MAX_TEXTURE_BRIGHTNESS_RATIO * max_paper_brightness
        and component.contrast < MAX_TEXTURE_CONTRAST
        and component.center_offset > MIN_PERIPHERAL_OFFSET
    )
    return (
        is_texture
        or component.border_length >= MAX_BORDER_PERIMETER_FRACTION * component.perimeter
        or component.sharpness * component.contrast <= MIN_EDGE_CONTRAST
    )


def _is_frame(component: StrokeComponent, others: list[StrokeComponent]) -> bool:
    """Return whether `component` is a printed box, or is hollow and surrounds one of `others`."""
    center = (component.box_start + component.box_stop) / 2
    box_size = component.box_size
    inner_radius = np.abs((component.points - center) / box_size).max(axis=1).min()
    if inner_radius < MIN_FRAME_INNER_RADIUS:
        return False
    height, width = box_size
    is_printed_box = (
        component.extent > MIN_BOX_ELONGATION * component.thickness
        and width > MIN_BOX_ASPECT_RATIO * height
        and inner_radius > MIN_BOX_INNER_RADIUS
    )
    if is_printed_box:
        return True
    return any(
        other.score > MIN_FRAMED_SCORE_RATIO * component.score
        and other.extent > MIN_FRAMED_ELONGATION * other.thickness
        and other.contrast > MIN_FRAMED_CONTRAST_RATIO * component.contrast
        and (np.abs(other.centroid - center) < MIN_FRAME_INNER_RADIUS * box_size).all()
        for other in others
    )
