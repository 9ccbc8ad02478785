"""The samples that decisions about a whole dataset are based on."""

import numpy as np

SAMPLE_SIZE = 100
MIN_SET_SIZE = 20  # Fewer images say too little about their source to reject it.


def get_sample_indices(image_count: int, sample_size: int = SAMPLE_SIZE) -> list[int]:
    """Return at most `sample_size` evenly spaced indices."""
    if image_count <= sample_size:
        return list(range(image_count))
    return [step * image_count // sample_size for step in range(sample_size)]


def sample_pixels(pixels: np.ndarray, sample_size: int = SAMPLE_SIZE) -> np.ndarray:
    """Return at most `sample_size` evenly spaced images of `pixels`."""
    return pixels[get_sample_indices(len(pixels), sample_size)]
