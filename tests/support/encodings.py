"""The ways in which a published copy of an image differs from it. Each takes and returns one 2-D or color image."""

import io

import numpy as np
from PIL import Image

from kaggle_digits.data.dataset import ImageDataset


def compress_jpeg(image, quality=75):
    buffer = io.BytesIO()
    Image.fromarray(image).save(buffer, "JPEG", quality=quality)
    return np.asarray(Image.open(buffer))


def pad_image(image):
    return np.pad(image, [(1, 5), (4, 2), (0, 0)][: image.ndim])


ENCODINGS = {
    "jpeg": compress_jpeg,
    "binarized": lambda image: (image > 127).astype(np.uint8) * 255,
    "inverted": np.invert,
    "rescaled": lambda image: image // 16,
    "padded": pad_image,
    "resized": lambda image: np.asarray(Image.fromarray(image).resize((64, 64), Image.Resampling.BILINEAR)),
    "transposed": lambda image: image.swapaxes(0, 1),
}


def encode_dataset(dataset, encode_image):
    """Return `dataset` with each image replaced by the result of `encode_image`."""
    pixels = np.array([np.atleast_3d(encode_image(image.squeeze())) for image in dataset.pixels])
    return ImageDataset(pixels, dataset.ids, dataset.classes, dataset.labels)


def concatenate_datasets(*datasets):
    """Return the images of labeled `datasets`, which have one shape and the same classes."""
    labels = np.concatenate([dataset.labels for dataset in datasets])
    pixels = np.concatenate([dataset.pixels for dataset in datasets])
    return ImageDataset(pixels, np.arange(len(labels)), datasets[0].classes, labels)
