"""Synthetic grayscale datasets that are not digits."""

import numpy as np
from scipy import ndimage

from kaggle_digits.data.dataset import ImageDataset

CLASSES = ("shirt", "trousers")


def create_garments(image_count=60):
    """Return textured rectangles on black that span the image's height, like those of Fashion-MNIST."""
    generator = np.random.default_rng(0)
    labels = np.arange(image_count, dtype=np.int32) % 2
    pixels = np.zeros((image_count, 28, 28, 1), np.uint8)
    for image, label in zip(pixels, labels, strict=True):
        margin = 10 if label else 4
        image[:, margin:-margin] = generator.integers(120, 255, image[:, margin:-margin].shape)
        image[14, 14] = 255
    return ImageDataset(pixels, np.arange(1, image_count + 1), CLASSES, labels)


def create_photographs(image_count=60, seed=0):
    """Return smooth random textures that fill the image."""
    noise = np.random.default_rng(seed).normal(size=(image_count, 28, 28, 1))
    pixels = (128 + 300 * ndimage.gaussian_filter(noise, (0, 2, 2, 0))).clip(0, 255).astype(np.uint8)
    return ImageDataset(pixels, np.arange(1, image_count + 1), CLASSES, np.arange(image_count, dtype=np.int32) % 2)
