import io
import json

import numpy as np
import pyarrow as pa
import pytest
from pyarrow import parquet

from kaggle_digits import DigitsError
from kaggle_digits.data.io.image_decoding import to_pil_image
from tests.support.pixel_tables import PIXEL_NAMES


def encode_image_cells(images):
    """Return the cells of Hugging Face's image column."""
    cells = []
    for image in images:
        file = io.BytesIO()
        to_pil_image(image).save(file, "PNG")
        cells.append({"bytes": file.getvalue(), "path": None})
    return cells


def write_parquet(path, columns, class_names=()):
    metadata = {"huggingface": json.dumps({"info": {"features": {"label": {"names": list(class_names)}}}})}
    path.parent.mkdir(parents=True, exist_ok=True)
    parquet.write_table(pa.table(columns, metadata=metadata if class_names else None), path)
    return path


LAYOUTS = {
    "image files": lambda pixels: {"image": encode_image_cells(pixels)},
    "lists": lambda pixels: {"pixels": (pixels.reshape(len(pixels), -1) / 255).tolist()},
    "nested lists": lambda pixels: {"image": pixels[..., 0].tolist()},
    "columns": lambda pixels: dict(sorted(zip(PIXEL_NAMES, pixels.reshape(len(pixels), -1).T, strict=True))),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_gives_the_same_dataset(workspace, tmp_path, small_dataset, layout):
    path = write_parquet(
        tmp_path / "a.parquet", LAYOUTS[layout](small_dataset.pixels) | {"label": small_dataset.labels}
    )
    dataset = workspace.load_dataset(path)
    assert dataset.digest == small_dataset.digest
    assert np.array_equal(dataset.pixels, small_dataset.pixels)


def test_the_shards_of_a_split_are_one_dataset(workspace, tmp_path, package_directory):
    labels_by_name = {"train-00000-of-00002": [1, 0], "train-00001-of-00002": [0], "test-00000-of-00001": [-1, -1]}
    for name, labels in labels_by_name.items():
        images = [np.full((40 + index, 300, 3), (200, 0, 0), np.uint8) for index in range(len(labels))]
        columns = {"image": encode_image_cells(images), "label": labels}
        write_parquet(tmp_path / f"pets/data/{name}.parquet", columns, class_names=["dog", "cat"])
    path = package_directory(tmp_path / "pets")
    dataset = workspace.load_dataset(path, "train")
    assert [dataset.classes[label] for label in dataset.labels] == ["cat", "dog", "dog"]
    assert dataset.source_sizes[:, 0].tolist() == [40, 41, 40]
    assert workspace.load_dataset(path, "test").labels is None


@pytest.mark.parametrize(
    ("columns", "expected_message"),
    [
        ({"image": [b"text"]}, "row 1 of a.parquet.*is not an image"),
        ({"image": [{"bytes": None, "path": "a.png"}]}, "row 1 has no image bytes"),
        ({"image": [b""], "mask": [b""]}, "several columns of images: image, mask"),
        ({"pixels": [[0] * 16, [0] * 25]}, "lengths 16, 25"),
        ({"text": ["a"], "label": [1]}, "Its columns are text, label"),
    ],
)
def test_an_invalid_table_is_rejected(workspace, tmp_path, columns, expected_message):
    with pytest.raises(DigitsError, match=expected_message):
        workspace.load_dataset(write_parquet(tmp_path / "a.parquet", columns))


def test_a_truncated_file_is_rejected(workspace, tmp_path):
    path = write_parquet(tmp_path / "a.parquet", {"pixels": [[0] * 16]})
    path.write_bytes(path.read_bytes()[:-10])
    with pytest.raises(DigitsError, match="cannot be read as Parquet"):
        workspace.load_dataset(path)
