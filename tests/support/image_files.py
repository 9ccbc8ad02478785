"""Write images as image files, class directories and IDX files."""

import struct

import numpy as np
from PIL import Image

from kaggle_digits.data.io.image_decoding import to_pil_image

IDX_TYPE_CODES = {"u1": 0x08, ">i4": 0x0C, ">f4": 0x0D}


def save_image(path, image, **save_options):
    """Save a PIL image, a pixel array, or an 8x8 image of one gray level, and return `path`."""
    if isinstance(image, int):
        image = Image.new("L", (8, 8), image)
    elif isinstance(image, np.ndarray):
        image = to_pil_image(image)
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save(path, **save_options)
    return path


def save_gray_images(directory, names):
    """Save a PNG under each of `names`, whose gray level is 10 times the name's index, and return `directory`."""
    for index, name in enumerate(names):
        save_image(directory / name, 10 * index, format="PNG")
    return directory


def summarize_gray_images(dataset):
    """Return the id, class name and gray level of each image in a dataset that `save_gray_images` wrote."""
    if dataset.labels is None:
        class_names = [None] * len(dataset)
    else:
        class_names = [dataset.classes[label] for label in dataset.labels]
    return list(zip(dataset.ids.tolist(), class_names, dataset.pixels[:, 0, 0, 0].tolist(), strict=True))


def save_class_directories(directory, dataset, mode="L", suffix="png"):
    """Save each image of `dataset` as CLASS/img_N.`suffix`, in the PIL `mode`, and return `directory`."""
    for number, (pixels, label) in enumerate(zip(dataset.pixels, dataset.labels, strict=True), 1):
        save_image(directory / dataset.classes[label] / f"img_{number}.{suffix}", to_pil_image(pixels).convert(mode))
    return directory


def encode_idx(values, dtype="u1"):
    """Return the bytes of an IDX file that contains the array `values`."""
    header = struct.pack(f">HBB{values.ndim}I", 0, IDX_TYPE_CODES[dtype], values.ndim, *values.shape)
    return header + values.astype(dtype).tobytes()
