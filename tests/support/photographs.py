"""Render MNIST digits as synthetic photographs of handwriting."""

import io

import numpy as np
from PIL import Image
from scipy import ndimage

PEN_COLORS = [(20, 20, 25), (30, 45, 150), (190, 35, 40), (30, 125, 65), (105, 60, 150), (235, 140, 30)]
PAPER_COLORS = [(250, 250, 248), (238, 228, 205), (205, 205, 210), (250, 240, 150), (175, 160, 150)]
LINE_COLORS = [(120, 160, 215), (120, 120, 125), (90, 130, 150)]
BLACKBOARD_COLORS = [(20, 20, 20), (35, 70, 50), (30, 40, 90)]
TABLE_COLORS = [(110, 70, 40), (35, 35, 40), (150, 120, 90)]
MARGIN_COLOR = (225, 90, 100)
BOX_COLOR = (40, 40, 40)
SPECK_COLOR = (70, 60, 50)
CONDITIONS = (
    "plain", "marker", "pencil", "small", "tight", "tiny", "uneven", "shadow", "ruled", "squared", "pencil ruled",
    "table", "table ruled", "boxed", "specks", "chalk", "transparent", "broken", "everything",
)  # fmt: skip
CENTERED_CONDITIONS = ("table", "table ruled", "boxed", "everything")  # The digit must stay clear of an edge or a box.
EFFECT_PROBABILITY = 0.45  # Of each effect in the condition `everything`.
MIN_PEN_WIDTH = 1.2
SKELETON_ZOOM = 3
SKELETON_INK_THRESHOLD = 90
THINNING_PASS_COUNT = 7
THINNING_KERNELS = (  # 0 is background, 1 is ink, and 2 is either.
    np.array([[0, 0, 0], [2, 1, 2], [1, 1, 1]]),
    np.array([[2, 0, 0], [1, 1, 0], [2, 1, 2]]),
)


def create_photograph(digits, condition, rng, gap=0.35):
    """Return the bytes of an image file that shows digits side by side.

    Args:
        digits: Any number of MNIST images, of shape (28, 28, 1).
        condition: One of `CONDITIONS`.
        rng: A NumPy random generator.
        gap: The space between digits, as a fraction of their extent.
    """

    def has_effect(*effects):
        if condition == "everything":
            return rng.random() < EFFECT_PROBABILITY
        return any(effect in condition for effect in effects)

    long_side = 1000 if condition == "small" else int(rng.choice([160, 300, 500, 800]))
    is_portrait = rng.random() < 0.5 and len(digits) < 2
    short_side = long_side * 3 // 4
    shape = (long_side, short_side) if is_portrait else (short_side, long_side)
    extent = int(_sample_extent_fraction(condition, rng) * short_side / max(1, len(digits) * 0.8))
    ink = _render_ink(digits, shape, extent, gap, condition, rng)

    canvas = _Canvas(ink.shape, long_side, rng)
    pen_color = _choose_color(PEN_COLORS, rng)
    if has_effect("ruled", "squared"):
        canvas.draw_lines(extent, has_effect)
    if has_effect("pencil"):
        pen_color = (rng.uniform(60, 110),) * 3
        ink = ink * (0.55 + 0.45 * canvas.sample_smooth_noise(long_side // 3)).clip(0, 1)
    if condition == "chalk":
        canvas.pixels[:] = _choose_color(BLACKBOARD_COLORS, rng)
        pen_color = (235, 235, rng.uniform(120, 235))
    if condition == "boxed":
        canvas.draw_box()
    canvas.blend_color(ink * (0.8 + 0.2 * canvas.sample_smooth_noise(6)).clip(0, 1), pen_color)
    if has_effect("specks"):
        canvas.draw_specks()
    if has_effect("table"):
        canvas.draw_table()
    if has_effect("uneven"):
        canvas.apply_uneven_light()
    if has_effect("shadow"):
        canvas.apply_shadow()

    image = canvas.capture_image()
    if condition == "transparent":
        image = Image.new("RGB", image.size, _choose_color([(0, 0, 0), (255, 255, 255), pen_color], rng))
        image.putalpha(Image.fromarray((255 * ink).astype(np.uint8)))
    if condition == "tiny":
        thumbnail_size = int(rng.uniform(16, 28) * long_side / extent)
        image.thumbnail((thumbnail_size, thumbnail_size))
    buffer = io.BytesIO()
    image_format = "PNG" if condition == "transparent" else "JPEG"
    image.save(buffer, image_format, quality=int(rng.integers(60, 95)), compress_level=1)
    return buffer.getvalue()


def _choose_color(colors, rng):
    return colors[rng.integers(len(colors))]


def _sample_extent_fraction(condition, rng):
    if condition == "small":
        return rng.uniform(0.04, 0.12)
    return rng.uniform(0.2, 0.36 if condition in CENTERED_CONDITIONS else 0.65)


def _sample_pen_width(extent, condition, rng):
    if condition == "marker":
        return extent * rng.uniform(0.1, 0.17)
    if condition in ("tight", "tiny"):
        return extent * rng.uniform(0.1, 0.17) * rng.uniform(0.3, 1)
    return extent * rng.uniform(0.01, 0.06)


def _skeletonize_digit(digit):
    """Return the center line of the strokes, enlarged by `SKELETON_ZOOM`."""
    enlarged = ndimage.zoom(digit[..., 0].astype(float), SKELETON_ZOOM, order=1)
    mask = ndimage.gaussian_filter(enlarged, 1.5) > SKELETON_INK_THRESHOLD
    kernels = [np.rot90(kernel, rotation) for rotation in range(4) for kernel in THINNING_KERNELS]
    for _ in range(THINNING_PASS_COUNT):
        for kernel in kernels:
            mask &= ~ndimage.binary_hit_or_miss(mask, kernel == 1, kernel == 0)
    return mask


def _render_digit(digit, extent, pen_width):
    """Return the ink coverage, from 0 to 1, of one digit. `extent` and `pen_width` are in pixels."""
    skeleton = _skeletonize_digit(digit)
    skeleton = skeleton[ndimage.find_objects(skeleton.astype(int))[0]]
    height, width = (max(1, round(side * extent / max(skeleton.shape))) for side in skeleton.shape)
    resized = Image.fromarray(skeleton * np.uint8(255)).resize((width, height), Image.Resampling.BOX)
    center_line = np.pad(np.asarray(resized) > 0, int(pen_width / 2) + 1)
    return (pen_width / 2 + 0.5 - ndimage.distance_transform_edt(~center_line)).clip(0, 1)


def _concatenate_digits(coverages, gap_pixels):
    height = max(map(len, coverages))
    padded = [np.pad(coverage, [(0, height - len(coverage)), (gap_pixels, 0)]) for coverage in coverages]
    return np.hstack(padded)[:, gap_pixels:]


def _render_ink(digits, shape, extent, gap, condition, rng):
    """Return the ink coverage of the whole image. It has `shape`, unless the condition `tight` crops it."""
    pen_width = max(_sample_pen_width(extent, condition, rng), MIN_PEN_WIDTH)
    writing = np.zeros((1, 1))
    if len(digits):
        coverages = [_render_digit(digit, extent, pen_width) for digit in digits]
        writing = _concatenate_digits(coverages, int(gap * extent))[: shape[0], : shape[1]]
        if condition == "tight":
            shape = np.array(writing.shape) + rng.integers(0, extent // 6 + 1, 2)
            if writing.shape[1] < extent / 2:
                shape[1] += extent // 3
    if condition == "broken":
        for row in rng.integers(0, len(writing), 2):
            writing[row : row + max(2, extent // 14)] = 0
    free_space = np.array(shape) - writing.shape
    offset_range = (0.38, 0.62) if condition in CENTERED_CONDITIONS else (0.1, 0.9)
    top, left = (free_space * rng.uniform(*offset_range, 2)).astype(int)
    return np.pad(writing, [(top, free_space[0] - top), (left, free_space[1] - left)])


class _Canvas:
    """A page of a random color, under a slight rotation and perspective. Coordinates start at the center."""

    def __init__(self, shape, long_side, rng):
        self.height, self.width = shape
        self.long_side = long_side
        self.rng = rng
        self.y, self.x = np.mgrid[: self.height, : self.width] - np.array(shape)[:, None, None] / 2
        angle = rng.normal(0, 0.06)
        depth = 1 + rng.normal(0, 0.08) * self.x / long_side + rng.normal(0, 0.08) * self.y / long_side
        self.page_y = (self.y * np.cos(angle) + self.x * np.sin(angle)) / depth
        self.page_x = (self.x * np.cos(angle) - self.y * np.sin(angle)) / depth
        self.pixels = np.full((*shape, 3), _choose_color(PAPER_COLORS, rng), np.float32)

    def sample_smooth_noise(self, grid_size):
        grid = Image.fromarray(self.rng.random((grid_size, grid_size), np.float32))
        return np.asarray(grid.resize((self.width, self.height), Image.Resampling.BICUBIC))

    def blend_color(self, opacity, color):
        self.pixels += opacity[..., None] * (np.array(color) - self.pixels)

    def draw_lines(self, digit_extent, has_effect):
        rng = self.rng
        spacing = max(14, digit_extent * rng.uniform(0.3, 1.3))
        color = _choose_color(LINE_COLORS, rng)
        opacity = rng.uniform(0.35, 0.9)
        thickness = rng.uniform(0.8, 1.2) + self.long_side / 900
        coordinates = (self.page_y, self.page_x) if has_effect("squared") else (self.page_y,)
        for coordinate in coordinates:
            distance = np.abs((coordinate + rng.uniform(0, spacing)) % spacing - spacing / 2)
            self.blend_color(opacity * (thickness - distance).clip(0, 1), color)
        if rng.random() < 0.5:
            margin_distance = np.abs(self.page_x + 0.36 * self.width)
            self.blend_color(0.8 * (thickness - margin_distance).clip(0, 1), MARGIN_COLOR)

    def draw_box(self):
        radius = np.maximum(np.abs(self.page_x), np.abs(self.page_y))
        self.blend_color((1.5 - np.abs(radius - 0.4 * min(self.height, self.width))).clip(0, 1), BOX_COLOR)

    def draw_specks(self):
        for row, column, radius in self.rng.random((10, 3)):
            distance = np.hypot(self.y - (row - 0.5) * self.height, self.x - (column - 0.5) * self.width)
            self.blend_color((1 + radius * self.long_side / 200 - distance).clip(0, 1), SPECK_COLOR)

    def draw_table(self):
        rng = self.rng
        distance_from_page = np.maximum(
            np.abs(self.page_x + rng.normal(0, 0.03) * self.width) - rng.uniform(0.33, 0.5) * self.width,
            np.abs(self.page_y) - rng.uniform(0.33, 0.55) * self.height,
        )
        color = np.array(_choose_color(TABLE_COLORS, rng))
        wood_grain = 1 + 0.12 * np.sin(self.page_y / 3 + 9 * self.sample_smooth_noise(5))
        self.blend_color(distance_from_page.clip(0, 1), color * wood_grain[..., None])

    def apply_uneven_light(self):
        self.pixels *= (0.45 + 0.55 * self.sample_smooth_noise(3)).clip(0.3, 1)[..., None]

    def apply_shadow(self):
        rng = self.rng
        angle = rng.uniform(0, 2 * np.pi)
        projection = (self.x * np.cos(angle) + self.y * np.sin(angle)) / self.long_side
        edge_distance = projection + rng.uniform(-0.3, 0.3) + 0.1 * self.sample_smooth_noise(3)
        is_band = rng.random() < 0.4
        if is_band:
            edge_distance = np.abs(edge_distance) - rng.uniform(0.06, 0.2)
        darkness = rng.uniform(0.25, 0.6)
        penumbra_width = rng.uniform(0.01, 0.12)
        self.pixels *= (1 - darkness * (0.5 - edge_distance / penumbra_width).clip(0, 1))[..., None]

    def capture_image(self):
        """Return the canvas with a camera's blur and noise."""
        noise = self.rng.normal(0, self.rng.uniform(1, 6), (self.height, self.width, 1))
        pixels = ndimage.gaussian_filter(self.pixels, (0.6, 0.6, 0)) + noise
        return Image.fromarray(pixels.clip(0, 255).astype(np.uint8))
