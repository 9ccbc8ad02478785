"""The schema of `job.json`, format 1: what `train --resume` needs to know about an unfinished run."""

from typing import Annotated

from pydantic import JsonValue, PlainSerializer

from kaggle_digits.config.recipe import Recipe
from kaggle_digits.store.schemas.base import StoredFile

# Stored with every key, set or not, so that a later change of a default does not change the run.
StoredRecipe = Annotated[Recipe, PlainSerializer(lambda recipe: recipe.model_dump(mode="json"))]


class JobRecord(StoredFile):
    """The content of `job.json`."""

    requested: str  # The hash of the requested recipe.
    data: str  # The digest of the training dataset.
    test: str | None  # The digest of the test dataset.
    preset: str
    recipe: StoredRecipe
    minutes: float | None
    choose_preset: bool  # Whether the time budget may replace `preset` and `recipe`.
    choose_seeds: bool  # Whether the time budget may change `recipe.seeds`.
    settings: dict[str, JsonValue]  # The --set values, which also apply to a preset that the time budget chooses.
    data_path: str | None
    test_path: str | None
    side: str = "train"  # The split of `data_path`. Release 0.1.0 did not store it.
    # Whether copies are found by content. If not, as in releases 0.1.0 and 0.2.0, the run resumes with its own split.
    content_check: bool = False
    validation_split: bool = False  # Whether the predefined validation split of `data_path` is the validation set.
