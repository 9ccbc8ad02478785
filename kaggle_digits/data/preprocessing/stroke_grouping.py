"""Group stroke components into digits, and detect an image with more than one digit."""

from itertools import combinations

import numpy as np

from kaggle_digits.data.preprocessing.stroke_component import StrokeComponent, create_mask, measure_box_size

# A component from the same pen, relative to the highest-scoring component.
MIN_SAME_DIGIT_CONTRAST_RATIO = 0.45
MIN_OTHER_DIGIT_CONTRAST_RATIO = 0.3
MAX_SAME_PEN_THICKNESS_RATIO = 3
MIN_SAME_PEN_SHARPNESS_RATIO = 0.4

# Joining a component to a digit. Ratios are of the stroke thickness, and fractions are of the digit's extent.
DISTANCE_SAMPLE_SIZE = 300  # Points of each component.
MAX_SPECK_EXTENT_RATIO = 2
MAX_SPECK_EXTENT_FRACTION = 0.12
MAX_SPECK_GAP_RATIO = 2
MAX_SPECK_GAP_FRACTION = 0.16
SPECK_GAP_TOLERANCE_PIXELS = 2
MAX_STROKE_GAP_RATIO = 3
MAX_STROKE_GAP_FRACTION = 0.3
MAX_STROKE_GAP_OWN_EXTENT_FRACTION = 0.5  # Of the joining component's extent.
MAX_BORDER_GAP_FRACTION = 0.12

# A separate group that is another digit. Aspect ratios are width over height, and other ratios are of the main digit.
MAX_GROUP_ASPECT_RATIO = 2
MAX_COMPONENT_ASPECT_RATIO = 1.5
MIN_OTHER_DIGIT_HEIGHT_RATIO = 0.5
MAX_OTHER_DIGIT_HEIGHT_RATIO = 2.5
MIN_OTHER_DIGIT_PAPER_BRIGHTNESS_RATIO = 0.5
MIN_OTHER_DIGIT_SCORE_RATIO = 0.22
MIN_OTHER_DIGIT_BORDER_SCORE_RATIO = 0.45

# Several digits within one group. Fractions are of the group's height, unless their names say width.
MAX_SINGLE_DIGIT_ASPECT_RATIO = 2.4
MIN_SEPARATE_DIGITS_ASPECT_RATIO = 1.05
MIN_TOUCHING_DIGITS_ASPECT_RATIO = 1.25
MIN_OVERLAPPING_DIGITS_ASPECT_RATIO = 1.6
MIN_TALL_COMPONENT_FRACTION = 0.62
MIN_CENTROID_DISTANCE_FRACTION = 0.25
MIN_DIGIT_GAP_FRACTION = 0.13
CUT_WIDTH_FRACTIONS = (0.12, 0.88)  # The range in which vertical cuts are tried.
MAX_CUT_COUNT = 50
MIN_SEPARATE_DIGIT_ROW_COVERAGE = 0.6
LEFT_DIGIT_END_WIDTH_FRACTION = 0.42
RIGHT_DIGIT_START_WIDTH_FRACTION = 0.58
MIN_TOUCHING_DIGIT_ROW_COVERAGE = 0.8
MAX_JUNCTION_FRACTION = 0.45


def group_components(components: list[StrokeComponent]) -> tuple[list[StrokeComponent], list[StrokeComponent]]:
    """Select the components that belong to digits.

    Args:
        components: At least one component, in descending order of score.

    Returns:
        The components of the main digit, and those of all other digits.
    """
    reference = components[0]

    def filter_by_pen(min_contrast_ratio: float) -> list[StrokeComponent]:
        return [component for component in components if _is_same_pen(component, reference, min_contrast_ratio)]

    main_digit = _grow_group(filter_by_pen(MIN_SAME_DIGIT_CONTRAST_RATIO))
    ungrouped = [
        component for component in filter_by_pen(MIN_OTHER_DIGIT_CONTRAST_RATIO) if component not in main_digit
    ]
    other_digits = []
    while ungrouped and ungrouped[0].score:
        group = _grow_group(ungrouped)
        ungrouped = [component for component in ungrouped if component not in group]
        if _is_other_digit(group, main_digit):
            other_digits += group
    return main_digit, other_digits


def has_adjacent_digits(group: list[StrokeComponent]) -> bool:
    """Return whether `group` consists of several digits that are close together or touch."""
    height, width = measure_box_size(group)
    if width > MAX_SINGLE_DIGIT_ASPECT_RATIO * height or _has_separate_tall_components(group):
        return True
    return _has_cut_between_digits(create_mask(group))


def _is_same_pen(component: StrokeComponent, reference: StrokeComponent, min_contrast_ratio: float) -> bool:
    return (
        component.contrast > min_contrast_ratio * reference.contrast
        and component.thickness < MAX_SAME_PEN_THICKNESS_RATIO * reference.thickness
        and component.sharpness > MIN_SAME_PEN_SHARPNESS_RATIO * reference.sharpness
    )


def _measure_gap(first: StrokeComponent, second: StrokeComponent) -> float:
    """Return the approximate shortest distance between two components."""
    first_points = first.points[:: 1 + len(first.points) // DISTANCE_SAMPLE_SIZE]
    second_points = second.points[:: 1 + len(second.points) // DISTANCE_SAMPLE_SIZE]
    squared_distances = ((first_points[:, None] - second_points) ** 2).sum(axis=2)
    return float(np.sqrt(squared_distances.min()))


def _grow_group(components: list[StrokeComponent]) -> list[StrokeComponent]:
    """Start with the first component, and repeatedly add the first of the others that is close enough."""
    group = [components[0]]
    thickness = components[0].thickness
    gaps = dict.fromkeys(components[1:], np.inf)  # From each remaining component to the group.
    while True:
        gaps = {component: min(gap, _measure_gap(component, group[-1])) for component, gap in gaps.items()}
        group_extent = measure_box_size(group).max()
        for component, gap in gaps.items():
            if _is_close_enough(component, gap, group_extent, thickness):
                group.append(component)
                del gaps[component]
                break
        else:
            return group


def _is_close_enough(component: StrokeComponent, gap: float, group_extent: int, thickness: float) -> bool:
    """Return whether `component` joins a group. A speck must be closer than a stroke."""
    if component.touches_border and gap >= MAX_BORDER_GAP_FRACTION * group_extent:
        return False
    is_speck = component.extent < max(MAX_SPECK_EXTENT_RATIO * thickness, MAX_SPECK_EXTENT_FRACTION * group_extent)
    if is_speck:
        max_gap = min(MAX_SPECK_GAP_RATIO * thickness, MAX_SPECK_GAP_FRACTION * group_extent)
        return gap <= max_gap + SPECK_GAP_TOLERANCE_PIXELS
    return gap <= max(
        MAX_STROKE_GAP_FRACTION * group_extent,
        MAX_STROKE_GAP_OWN_EXTENT_FRACTION * component.extent,
        MAX_STROKE_GAP_RATIO * thickness,
    )


def _is_other_digit(group: list[StrokeComponent], main_digit: list[StrokeComponent]) -> bool:
    candidate = group[0]
    reference = main_digit[0]
    group_height, group_width = measure_box_size(group)
    candidate_height, candidate_width = candidate.box_size
    main_height, _ = measure_box_size(main_digit)
    # A wide group whose best component is upright may be a row of digits.
    is_upright = (
        group_width < MAX_GROUP_ASPECT_RATIO * group_height
        or candidate_width < MAX_COMPONENT_ASPECT_RATIO * candidate_height
    )
    min_score_ratio = MIN_OTHER_DIGIT_BORDER_SCORE_RATIO if candidate.touches_border else MIN_OTHER_DIGIT_SCORE_RATIO
    return bool(
        is_upright
        and MIN_OTHER_DIGIT_HEIGHT_RATIO < group_height / main_height < MAX_OTHER_DIGIT_HEIGHT_RATIO
        and candidate.paper_brightness > MIN_OTHER_DIGIT_PAPER_BRIGHTNESS_RATIO * reference.paper_brightness
        and candidate.score > min_score_ratio * reference.score
    )


def _has_separate_tall_components(group: list[StrokeComponent]) -> bool:
    height, width = measure_box_size(group)
    is_wide = width > MIN_SEPARATE_DIGITS_ASPECT_RATIO * height
    tall_components = [component for component in group if component.box_size[0] > MIN_TALL_COMPONENT_FRACTION * height]
    for first, second in combinations(tall_components, 2):
        is_side_by_side = abs(first.centroid[1] - second.centroid[1]) > MIN_CENTROID_DISTANCE_FRACTION * height
        if is_side_by_side and (is_wide or _measure_gap(first, second) > MIN_DIGIT_GAP_FRACTION * height):
            return True
    return False


def _has_cut_between_digits(mask: np.ndarray) -> bool:
    """Return whether a column of `mask` is empty, or crosses only a junction, and has a digit on each side."""
    height, width = mask.shape
    if width <= MIN_SEPARATE_DIGITS_ASPECT_RATIO * height:
        return False
    outer_coverage = min(
        _measure_row_coverage(mask[:, : int(LEFT_DIGIT_END_WIDTH_FRACTION * width)]),
        _measure_row_coverage(mask[:, int(RIGHT_DIGIT_START_WIDTH_FRACTION * width) :]),
    )
    may_touch = width > MIN_TOUCHING_DIGITS_ASPECT_RATIO * height and outer_coverage > MIN_TOUCHING_DIGIT_ROW_COVERAGE
    may_overlap = width > MIN_OVERLAPPING_DIGITS_ASPECT_RATIO * height

    first_cut, last_cut = (int(fraction * width) for fraction in CUT_WIDTH_FRACTIONS)
    for cut in range(first_cut + 1, last_cut, 1 + width // MAX_CUT_COUNT):
        ink_rows = np.flatnonzero(mask[:, cut])
        is_empty = len(ink_rows) == 0
        if is_empty:
            coverage = min(_measure_row_coverage(mask[:, :cut]), _measure_row_coverage(mask[:, cut:]))
            if coverage > MIN_SEPARATE_DIGIT_ROW_COVERAGE:
                return True
        if may_touch and (is_empty or may_overlap or np.ptp(ink_rows) < MAX_JUNCTION_FRACTION * height):
            return True
    return False


def _measure_row_coverage(mask: np.ndarray) -> float:
    """Return the fraction of rows that contain ink."""
    return float(mask.any(axis=1).mean())
