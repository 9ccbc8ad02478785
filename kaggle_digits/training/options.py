"""The options that the user gave for a training."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from kaggle_digits.config.loading import load_preset, load_recipe
from kaggle_digits.config.recipe import Recipe
from kaggle_digits.errors import DigitsError

DEFAULT_PRESET = "default"
PHOTO_PRESET = "photos"
PRESETS_BY_COST = ("fast", "default", "best")
MINUTES_LIMIT = 1_000_000


def check_minutes(minutes: float | None) -> None:
    """Raise unless `minutes` is None or a valid time budget."""
    if minutes is not None and not 0 < minutes < MINUTES_LIMIT:
        raise DigitsError(f"--minutes must be above 0 and below {MINUTES_LIMIT:,}, but got {minutes}.")


@dataclass(frozen=True)
class TrainingOptions:
    preset: str | None = None
    recipe: Path | Recipe | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)  # Recipe keys and values, as --set gives them.
    data: Path | None = None  # The training source; by default the workspace's train.csv.
    test: Path | None = None  # The test source; by default the workspace's test.csv.
    minutes: float | None = None
    split: str = "train"  # Which part of a source with a predefined split to train on, or `all`.

    def __post_init__(self) -> None:
        if self.preset and self.recipe:
            raise DigitsError("Give --preset or --recipe, not both.")
        check_minutes(self.minutes)
        if self.minutes and "epochs" in self.settings:
            raise DigitsError("--minutes chooses the epochs, so it conflicts with --set epochs. Give one of them.")

    @property
    def auto_selects_preset(self) -> bool:
        """Whether the time budget chooses the preset."""
        return bool(self.minutes and not self.preset and not self.recipe)

    @property
    def preset_name(self) -> str:
        """The preset's name as a run records it."""
        if self.recipe:
            return "custom"
        return self.preset or DEFAULT_PRESET

    def resolve_recipe(self) -> Recipe:
        """Return the recipe or the preset, with `settings` applied."""
        if isinstance(self.recipe, Recipe):
            base_recipe = self.recipe
        elif self.recipe:
            base_recipe = load_recipe(self.recipe)
        else:
            base_recipe = load_preset(self.preset_name)
        return base_recipe.changed(self.settings)
