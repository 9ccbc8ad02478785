"""Load and check a training's recipe, training images and test images. None of it needs Keras."""

from dataclasses import dataclass

from kaggle_digits.config.recipe import Recipe
from kaggle_digits.data.dataset import ImageDataset
from kaggle_digits.data.preprocessing.preprocessor import Preprocessor
from kaggle_digits.errors import DigitsError
from kaggle_digits.store.schemas.job import JobRecord
from kaggle_digits.store.workspace import Workspace
from kaggle_digits.submission.template import SubmissionTemplate, render_predictions
from kaggle_digits.training.job_preprocessing import (
    MIN_CLASS_COUNT,
    check_architectures,
    choose_recipe_and_preprocessor,
    load_test_dataset,
)
from kaggle_digits.training.job_splits import (
    add_validation_split,
    can_use_validation_split,
    drop_test_images,
    separate_copies,
)
from kaggle_digits.training.options import PHOTO_PRESET, TrainingOptions
from kaggle_digits.utils.formatting import format_truncated_list


@dataclass(frozen=True)
class JobInputs:
    recipe: Recipe
    preprocessor: Preprocessor
    dataset: ImageDataset  # Labeled, and without test images or unreadable images.
    test_dataset: ImageDataset | None
    template: SubmissionTemplate | None  # None unless the test images are the competition's.
    dropped_test_image_count: int  # Training images that were dropped because they are test images.
    warnings: tuple[str, ...]


def load_job_inputs(
    workspace: Workspace, options: TrainingOptions, resumed_record: JobRecord | None = None
) -> JobInputs:
    """Read everything that a training with `options` needs from `workspace` or from the paths in `options`.

    With `resumed_record`, the images and their split are those that the interrupted run began with.

    Raises:
        DigitsError: If the recipe is not valid, or the images cannot be read or trained on.
    """
    recipe = options.resolve_recipe()
    location = options.data or workspace.find_table("train")
    if location is None:
        raise workspace.create_missing_data_error("train.csv")
    source = workspace.loader.discover_source(location, options.split)
    recipe, preprocessor = choose_recipe_and_preprocessor(workspace, source, options, recipe)
    full_dataset = workspace.loader.load_dataset(source, preprocessor)
    if full_dataset.labels is None:
        raise DigitsError(f"{source.unlabeled_reason} Train on labeled images, and give test images with --test.")

    test_dataset = load_test_dataset(workspace, options, full_dataset, preprocessor)
    warnings = list(source.warnings)
    if resumed_record.validation_split if resumed_record else can_use_validation_split(options, recipe):
        full_dataset, warnings = add_validation_split(workspace, source, preprocessor, full_dataset, test_dataset)
    checks_content = resumed_record is None or resumed_record.content_check
    dataset = drop_test_images(workspace, full_dataset, test_dataset, checks_content=checks_content)
    dropped_test_image_count = len(full_dataset) - len(dataset)
    if not len(dataset):
        raise DigitsError(
            f"All {len(full_dataset):,} images of {location} are in the test set, so none is left to train on."
        )
    if len(dataset.classes) < MIN_CLASS_COUNT:
        raise DigitsError(f"{location} has only one class, {dataset.classes[0]}. Training needs two or more.")
    check_architectures(recipe, dataset.shape, len(dataset.classes))

    warnings += _list_data_warnings(options, preprocessor, dataset, test_dataset)
    if dataset.problem_mask.all():
        raise DigitsError(f"No image of {location} shows a single digit. For photographs: --set prepare=resize")
    if dataset.problem_mask.any():
        dataset = dataset.select(~dataset.problem_mask)
    if checks_content:
        dataset, copy_warnings = separate_copies(workspace, dataset)
        warnings += copy_warnings

    template = None
    if test_dataset:
        template = workspace.load_matching_template(test_dataset.digest, test_dataset.ids)
        # Ids that do not fit the template raise now, and not after the training.
        render_predictions(test_dataset.ids, [""] * len(test_dataset), template)
    return JobInputs(recipe, preprocessor, dataset, test_dataset, template, dropped_test_image_count, tuple(warnings))


def _list_data_warnings(
    options: TrainingOptions, preprocessor: Preprocessor, dataset: ImageDataset, test_dataset: ImageDataset | None
) -> list[str]:
    warnings = []
    if dataset.source_fingerprints is not None:
        warnings.append(f"Preprocessing the images {preprocessor}.")
    uses_default_preset = not (options.preset or options.recipe or options.auto_selects_preset)
    if preprocessor.is_for_photos and uses_default_preset:
        warnings.append(f"These look like photographs, which --preset {PHOTO_PRESET} is made for.")
    if dataset.problem_mask.any():
        warnings.append(f"Excluded from training, since they show no single digit: {_format_unreadable_ids(dataset)}.")
    if test_dataset and test_dataset.problem_mask.any():
        warnings.append(
            f"Predicted unreliably, since they show no single digit: {_format_unreadable_ids(test_dataset)}."
        )
    return warnings


def _format_unreadable_ids(dataset: ImageDataset) -> str:
    return format_truncated_list(dataset.ids[dataset.problem_mask].tolist())
