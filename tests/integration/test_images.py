"""Reading and predicting real IDX files, JPEGs, photos and handwriting."""

import shutil
import zipfile

import numpy as np
import pytest

import kaggle_digits as kd
from benchmarks.measure import read_labels
from kaggle_digits.data.preprocessing.preprocessor import Preprocessor, is_mnist_form
from kaggle_digits.store.run import Run
from kaggle_digits.store.workspace import Workspace
from tests.support.photographs import CONDITIONS, create_photograph

MNIST_SHAPE = (28, 28, 1)
PHOTOGRAPHS_PER_CONDITION = 10


@pytest.fixture(scope="module")
def workspace(real_data_directory, tmp_path_factory):
    """A Digit Recognizer workspace with the run `fast`."""
    workspace = Workspace(tmp_path_factory.mktemp("images"))
    workspace.data_directory.mkdir()
    shutil.copy(real_data_directory / "digit-recognizer.zip", workspace.data_directory)
    kd.train("fast", name="fast", workspace=workspace.root)
    return workspace


@pytest.fixture
def jpeg_archive(real_data_directory):
    return real_data_directory / "digit-jpegs.zip"


def test_training_on_mnist_drops_exactly_the_test_images(workspace, real_data_directory):
    source = real_data_directory / "mnist-idx"
    result = kd.train("fast", data=source, settings={"epochs": 0.1}, name="mnist", workspace=workspace.root)
    arrays = Run(workspace.runs_directory / "mnist").arrays
    assert result["dropped_test_images"] == 3985
    assert len(arrays.labels) == 6015
    assert arrays.test_ids is not None
    assert len(arrays.test_ids) == 28_000
    assert kd.inspect(source, workspace=workspace.root)["in_test_set"] == 3985


def test_preprocessing_leaves_mnist_and_its_jpegs_unchanged(workspace, jpeg_archive):
    assert is_mnist_form(workspace.load_table("train").pixels).mean() > 0.999
    preprocessed = workspace.load_dataset(jpeg_archive, "test", Preprocessor("digits", MNIST_SHAPE))
    original = workspace.load_dataset(jpeg_archive, "test", Preprocessor("resize", MNIST_SHAPE))
    assert np.array_equal(preprocessed.pixels, original.pixels)


def test_training_on_600_jpegs_predicts_their_test_split(jpeg_archive, public_labels, tmp_path):
    kd.train(data=jpeg_archive, name="jpegs", workspace=tmp_path)
    kd.predict("jpegs", jpeg_archive, tmp_path / "out.csv", workspace=tmp_path)
    predicted_labels = read_labels(tmp_path / "out.csv")
    assert list(predicted_labels) == [str(number) for number in range(1, 351)]
    scored_ids = predicted_labels.keys() & public_labels.keys()
    correct_count = sum(predicted_labels[image_id] == public_labels[image_id] for image_id in scored_ids)
    assert correct_count / len(scored_ids) >= 0.98


def test_food_photos_have_a_predefined_split(workspace, real_data_directory, tmp_path):
    archive_path = real_data_directory / "food-photos.zip"
    with zipfile.ZipFile(archive_path) as archive:
        archive.extractall(tmp_path)
    for source in (archive_path, tmp_path):
        result = kd.inspect(source, workspace=workspace.root)
        assert result["classes"] == {"pizza": 78, "steak": 75, "sushi": 72}
        assert result["shape"] == [64, 64, 3]
        assert result["preparation"] == "resize"
        assert len(workspace.load_dataset(source, "all")) == 300


def test_accuracy_on_real_handwriting(workspace, real_data_directory):
    # The errors of `fast` on these few images vary with the rounding of the CPU's arithmetic.
    kd.train("default", name="default", workspace=workspace.root)
    result = kd.evaluate("default", real_data_directory / "handwritten.zip", workspace=workspace.root)
    assert result["count"] == 25
    assert result["accuracy"] >= 24 / 25


def test_accuracy_on_synthetic_photographs(workspace, tmp_path):
    dataset = workspace.load_table("train")
    rng = np.random.default_rng(100)
    for condition in CONDITIONS:
        suffix = "png" if condition == "transparent" else "jpg"
        for index in rng.integers(0, len(dataset), PHOTOGRAPHS_PER_CONDITION):
            class_directory = tmp_path / str(dataset.labels[index])
            class_directory.mkdir(exist_ok=True)
            content = create_photograph([dataset.pixels[index]], condition, rng)
            (class_directory / f"{condition} {index}.{suffix}").write_bytes(content)
    assert kd.evaluate("fast", tmp_path, workspace=workspace.root)["accuracy"] > 0.92
