"""Choose a training's preprocessor, and load its test images with it."""

from dataclasses import asdict
from pathlib import Path
from typing import TypedDict

from kaggle_digits.config import model_summary
from kaggle_digits.config.loading import load_preset
from kaggle_digits.config.recipe import Recipe
from kaggle_digits.data.dataset import ImageDataset
from kaggle_digits.data.io.file_source import FileSource
from kaggle_digits.data.preprocessing.matching import MismatchError, check_test_images
from kaggle_digits.data.preprocessing.preprocessor import MNIST_IMAGE_SIZE, Preprocessor
from kaggle_digits.data.readers.discovery import DatasetSource
from kaggle_digits.errors import DigitsError
from kaggle_digits.store.schemas.run import ToneRecord
from kaggle_digits.store.workspace import Workspace
from kaggle_digits.training.options import PHOTO_PRESET, TrainingOptions
from kaggle_digits.utils.formatting import format_size

MIN_CLASS_COUNT = 2


def choose_recipe_and_preprocessor(
    workspace: Workspace, source: DatasetSource, options: TrainingOptions, recipe: Recipe
) -> tuple[Recipe, Preprocessor]:
    """Fit the preset and the image size to each other, as far as `options` leaves either unspecified."""
    preprocessor = workspace.loader.choose_preprocessor(source, recipe.prepare, recipe.size)
    if options.auto_selects_preset and preprocessor.is_for_photos:
        recipe = load_preset(PHOTO_PRESET).changed(options.settings)
        preprocessor = workspace.loader.choose_preprocessor(source, recipe.prepare, recipe.size)
    if not recipe.size and min(preprocessor.shape[:2]) < MNIST_IMAGE_SIZE:
        try:
            check_architectures(recipe, preprocessor.shape, MIN_CLASS_COUNT)
        except DigitsError:  # The images are too small for the network.
            preprocessor = workspace.loader.choose_preprocessor(source, preprocessor.kind, MNIST_IMAGE_SIZE)
    return recipe, preprocessor


def check_architectures(recipe: Recipe, image_shape: tuple[int, ...], class_count: int) -> None:
    """Raise if one of the recipe's networks does not fit the images or the size limits."""
    for architecture in recipe.get_architectures():
        model_summary.summarize_model(architecture, image_shape, class_count)


def load_test_dataset(
    workspace: Workspace, options: TrainingOptions, dataset: ImageDataset, preprocessor: Preprocessor
) -> ImageDataset | None:
    """Return the images of --test, or else the workspace's test images unless --data has another shape.

    Args:
        workspace: The workspace whose test table and cache are used.
        options: The training's options.
        dataset: The preprocessed training images.
        preprocessor: The preprocessor of `dataset`, which is applied to the test images.

    Raises:
        DigitsError: If the test images cannot be matched to the training images.
    """
    location = _find_test_source(workspace, options, dataset)
    if location is None:
        return None
    source = workspace.loader.discover_source(location, "test")
    try:
        test_dataset = workspace.loader.load_dataset(source, preprocessor)
        check_test_images(dataset, test_dataset)
    except MismatchError as error:
        raise DigitsError(f"{location}: {error}") from None
    return test_dataset


def _find_test_source(
    workspace: Workspace, options: TrainingOptions, dataset: ImageDataset
) -> Path | FileSource | None:
    if options.test:
        return options.test
    table = workspace.find_table("test")
    if table is None:
        return None
    test_shape = workspace.load_dataset(table).shape
    source_size = dataset.shape[:2] if dataset.source_sizes is None else dataset.source_sizes[0].tolist()
    if test_shape in (dataset.shape, (*source_size, dataset.shape[2])):
        return table
    if options.data:
        return None
    raise DigitsError(
        f"The training images are {format_size(source_size)}, but the test images are {format_size(test_shape)}."
    )


class PreprocessorFields(TypedDict):
    """The keys of `run.json` that describe the preprocessor, apart from its shape."""

    preparation: str
    tone: ToneRecord | None


def get_preprocessor_fields(preprocessor: Preprocessor) -> PreprocessorFields:
    tone = ToneRecord(**asdict(preprocessor.tone)) if preprocessor.tone else None
    return PreprocessorFields(preparation=preprocessor.kind, tone=tone)
