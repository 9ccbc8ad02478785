"""Detect the printed lines of ruled and squared paper, and remove them from a contrast image.

Detection is a coarse Hough transform: the image is reduced to vertical strips, and each candidate line is a slope and
the row at which it crosses the image's center.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

STRIP_COUNT = 48
MAX_SLOPE = 0.4  # About 22 degrees.
TOLERANCE_DIVISOR = 250  # The image's longer side over this is how many rows a line may deviate on curved paper.
MAX_CANDIDATE_COUNT = 400
MAX_FIT_CONTRAST_RATIO = 4  # Of the minimum contrast. The cap keeps a dark stroke from outweighing a line.
SUPPRESSION_RADIUS_TOLERANCES = 3

# A line is removed if it spans the image, or if it is one of a set of parallel lines that each cover a part of it.
MIN_PARTIAL_COVERAGE = 0.4  # Coverage is the fraction of strips in which a line is visible.
MIN_FULL_COVERAGE = 0.9
MIN_IN_BOUNDS_FRACTION = 0.7
MIN_PARALLEL_LINE_COUNT = 4
PARALLEL_SLOPE_TOLERANCE = 0.1
PARTIAL_LINE_SLOPE_TOLERANCE = 0.15

# The band of rows that a line occupies.
MAX_BAND_RADIUS_TOLERANCES = 6
BAND_CONTRAST_QUANTILE = 0.75
MIN_BAND_CONTRAST_RATIO = 0.25  # Of the line's contrast.

# Removal.
INTERSECTION_WEIGHT = 0.5  # Where two lines cross, this fraction of the fainter one adds to the darker one.
MIN_STROKE_CONTRAST_RATIO = 1.45  # Of the line's contrast. Darker pixels are a stroke on top of the line.
BRIDGE_RADIUS_RATIO = 0.8  # Of the line's thickness.
MIN_BRIDGE_SIZE = 3


@dataclass(frozen=True)
class _RuledLine:
    slope: float
    center_row: int  # Its row at the image's center column.
    contrast: float
    spans_image: bool


def estimate_line_contrast(contrast: np.ndarray, min_contrast: float) -> np.ndarray:
    """Detect thin, roughly horizontal lines.

    Args:
        contrast: Each pixel's contrast with the paper, of shape (height, width).
        min_contrast: The contrast above which a line is visible.

    Returns:
        An array like `contrast` with each line's contrast at its pixels, and 0 elsewhere.
    """
    tolerance = max(1, round(max(contrast.shape) / TOLERANCE_DIVISOR))
    line_contrast = np.zeros_like(contrast)
    lines = _detect_lines(contrast, min_contrast, tolerance)
    if not lines:
        return line_contrast
    median_slope = np.median([line.slope for line in lines])
    median_contrast = float(np.median([line.contrast for line in lines]))
    parallel_count = sum(abs(line.slope - median_slope) < PARALLEL_SLOPE_TOLERANCE for line in lines)
    is_ruled_paper = parallel_count >= MIN_PARALLEL_LINE_COUNT
    columns = np.arange(contrast.shape[1])
    for line in lines:
        if line.spans_image:
            value = line.contrast
        elif is_ruled_paper and abs(line.slope - median_slope) < PARTIAL_LINE_SLOPE_TOLERANCE:
            value = min(line.contrast, median_contrast)
        else:
            continue
        rows = _find_band_rows(line, contrast, tolerance)
        line_contrast[rows, columns] = np.maximum(line_contrast[rows, columns], value)
    return line_contrast


def remove_lines(contrast: np.ndarray, horizontal_lines: np.ndarray, vertical_lines: np.ndarray) -> np.ndarray:
    """Return a contrast image with the lines set to 0, and with the strokes that cross them reconnected.

    Args:
        contrast: Each pixel's contrast with the paper, of shape (height, width).
        horizontal_lines: The result of `estimate_line_contrast`.
        vertical_lines: The same for the transposed image, transposed back.
    """
    darker_lines = np.maximum(horizontal_lines, vertical_lines)
    line_contrast = darker_lines + INTERSECTION_WEIGHT * np.minimum(horizontal_lines, vertical_lines)
    if not line_contrast.any():
        return contrast
    removed_mask = (line_contrast > 0) & (contrast < MIN_STROKE_CONTRAST_RATIO * line_contrast)
    strokes = np.where(removed_mask, 0, contrast)
    for cross_axis, lines in enumerate((horizontal_lines, vertical_lines)):
        if lines.any():
            line_mask = lines > 0
            bridges = np.minimum(contrast, _bridge_gaps(strokes, line_mask, cross_axis))
            strokes = np.where(removed_mask & line_mask, np.maximum(strokes, bridges), strokes)
    return strokes


def _detect_lines(contrast: np.ndarray, min_contrast: float, tolerance: int) -> list[_RuledLine]:
    """Return the lines with at least partial coverage, the best fit first."""
    height, width = contrast.shape
    strip_count = min(STRIP_COUNT, width)
    strip_indices = np.arange(strip_count)
    strip_starts = np.linspace(0, width, strip_count, endpoint=False).astype(int)
    strips = np.maximum.reduceat(contrast, strip_starts, axis=1).T  # Shape (strip_count, height).
    dilated_strips = ndimage.maximum_filter1d(strips, 2 * tolerance + 1)

    padding = int(MAX_SLOPE * width / 2) + 1  # The most rows between a line's center and its end.
    max_slope_step = padding // tolerance
    slopes = np.arange(-max_slope_step, max_slope_step + 1) * 2 * tolerance / width
    strip_centers = strip_starts + width / strip_count / 2 - width / 2
    row_offsets = padding + np.round(slopes[:, None] * strip_centers).astype(int)  # Shape (slope_count, strip_count).

    def create_shifted_view(values: np.ndarray) -> np.ndarray:
        """Return a view of padded strips that is indexed by strip, row offset and center row."""
        return np.lib.stride_tricks.sliding_window_view(np.pad(values, [(0, 0), (padding, padding)]), height, axis=1)

    # `coverage` and `fit` have shape (slope_count, height).
    visibility = create_shifted_view(dilated_strips > min_contrast)
    coverage = visibility[strip_indices, row_offsets].mean(axis=1, dtype=np.float32)
    if coverage.max() < MIN_PARTIAL_COVERAGE:
        return []
    capped_strips = create_shifted_view(np.minimum(strips, MAX_FIT_CONTRAST_RATIO * min_contrast))
    fit = np.where(coverage >= MIN_PARTIAL_COVERAGE, capped_strips[strip_indices, row_offsets].mean(axis=1), 0)
    peaks = np.argwhere((fit > 0) & (fit == ndimage.maximum_filter(fit, size=3)))
    candidates = peaks[np.argsort(-fit[tuple(peaks.T)])][:MAX_CANDIDATE_COUNT]

    # Non-maximum suppression: a candidate cannot use the pixels near a line that is already accepted.
    shifted_strips = create_shifted_view(dilated_strips)
    padded_height = height + 2 * padding
    is_suppressed = np.zeros((strip_count, padded_height), bool)
    suppression_radius = SUPPRESSION_RADIUS_TOLERANCES * tolerance
    suppression_offsets = np.arange(-suppression_radius, suppression_radius + 1)
    lines = []
    for slope_index, center_row in candidates:
        values = shifted_strips[strip_indices, row_offsets[slope_index], center_row]
        padded_rows = row_offsets[slope_index] + center_row
        is_visible = (values > min_contrast) & ~is_suppressed[strip_indices, padded_rows]
        if _measure_longest_run(is_visible) < MIN_PARTIAL_COVERAGE * strip_count:
            continue
        in_bounds = (padded_rows >= padding) & (padded_rows < padding + height)
        spans_image = is_visible[in_bounds].mean() >= MIN_FULL_COVERAGE and in_bounds.mean() > MIN_IN_BOUNDS_FRACTION
        lines.append(_RuledLine(slopes[slope_index], center_row, float(np.median(values[is_visible])), spans_image))
        suppressed_rows = (padded_rows[:, None] + suppression_offsets).clip(0, padded_height - 1)
        is_suppressed[strip_indices[:, None], suppressed_rows] = True
    return lines


def _measure_longest_run(mask: np.ndarray) -> int:
    """Return the length of the longest run of True. A single False does not end a run."""
    bridged_mask = mask | np.append(mask[1:], False)
    return max(map(len, bridged_mask.tobytes().split(b"\0")))


def _find_band_rows(line: _RuledLine, contrast: np.ndarray, tolerance: int) -> np.ndarray:
    """Return the rows that `line` occupies in each column, of shape (thickness, width)."""
    height, width = contrast.shape
    columns = np.arange(width)
    max_radius = MAX_BAND_RADIUS_TOLERANCES * tolerance
    offsets = np.arange(-max_radius, max_radius + 1)
    line_rows = line.center_row + np.round(line.slope * (columns - width / 2)).astype(int)
    rows = (line_rows + offsets[:, None]).clip(0, height - 1)
    profile = np.quantile(contrast[rows, columns], BAND_CONTRAST_QUANTILE, axis=1)
    is_in_band = (profile > MIN_BAND_CONTRAST_RATIO * line.contrast) | (offsets == 0)
    band_labels, _ = ndimage.label(ndimage.binary_dilation(is_in_band))
    return np.asarray(rows[band_labels == band_labels[max_radius]])


def _bridge_gaps(strokes: np.ndarray, line_mask: np.ndarray, cross_axis: int) -> np.ndarray:
    """Close the gaps in `strokes` that are as wide as the lines, along `cross_axis`, which is perpendicular to them."""
    line_length = np.count_nonzero(np.diff(line_mask, axis=cross_axis)) / 2
    line_thickness = line_mask.sum() / max(1, line_length)
    closing_size = [MIN_BRIDGE_SIZE, MIN_BRIDGE_SIZE]
    closing_size[cross_axis] += 2 * int(BRIDGE_RADIUS_RATIO * line_thickness)
    # Dilating along the line first also reconnects a stroke that crosses it diagonally.
    odd_dilation_size = int(line_thickness) | 1
    dilated_strokes = ndimage.maximum_filter1d(strokes, odd_dilation_size, axis=1 - cross_axis)
    return np.asarray(ndimage.grey_closing(dilated_strokes, closing_size))
