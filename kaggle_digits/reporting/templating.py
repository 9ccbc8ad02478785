"""The Jinja environment of the HTML templates, with its filters and tests."""

import base64
import io
import json
from collections.abc import Sequence

import matplotlib
import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from kaggle_digits.data.io.image_decoding import to_pil_image
from kaggle_digits.reporting.figure_spec import FigureSpec
from kaggle_digits.reporting.plotting import render_figure

THUMBNAIL_SIZE = 128
MAX_PIXELATED_SIZE = 64


def load_template(name: str) -> Template:
    """Return `templates/<name>.html.jinja`. It escapes every value, and raises for an undefined name."""
    environment = Environment(
        loader=PackageLoader("kaggle_digits.reporting"), autoescape=True, undefined=StrictUndefined, lstrip_blocks=True
    )
    environment.filters |= {
        "figure_url": _encode_figure,
        "thumbnail_url": _encode_thumbnail,
        "image_size": _format_image_size,
        "number": "{:,}".format,
        "percent": _format_percent,
        "setting": _format_setting,
    }
    environment.tests["pixelated"] = _is_pixelated
    return environment.get_template(f"{name}.html.jinja")


def _encode_figure(spec: FigureSpec) -> str:
    """Return the data URL of an SVG. Its text stays text, since a browser has more fonts than matplotlib."""
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        return _encode_data_url("svg+xml", render_figure(spec.draw(), "svg"))


def _encode_thumbnail(pixels: np.ndarray) -> str:
    image = to_pil_image(pixels)
    image.thumbnail((THUMBNAIL_SIZE, THUMBNAIL_SIZE))
    file_format = "png" if _is_pixelated(pixels) else "jpeg"
    buffer = io.BytesIO()
    image.save(buffer, file_format, quality=85, subsampling=0)
    return _encode_data_url(file_format, buffer.getvalue())


def _encode_data_url(media_subtype: str, content: bytes) -> str:
    return f"data:image/{media_subtype};base64,{base64.b64encode(content).decode()}"


def _is_pixelated(pixels: np.ndarray) -> bool:
    """Return whether an image is small and grey, like a digit, and so is shown without interpolation."""
    return bool(pixels.shape[2] == 1 and max(pixels.shape) <= MAX_PIXELATED_SIZE)


def _format_image_size(shape: Sequence[int]) -> str:
    height, width = shape[:2]
    return f"{width}\N{MULTIPLICATION SIGN}{height}"


def _format_percent(fraction: float | None, decimal_count: int = 2) -> str:
    return "\N{EN DASH}" if fraction is None else f"{fraction:.{decimal_count}%}"


def _format_setting(value: object) -> str:
    """Return a recipe's value in the syntax of `--set`."""
    if isinstance(value, str):
        return value
    if isinstance(value, float):
        return f"{value:g}"
    return json.dumps(value)
