"""The schemas of what a study stores in the user attributes of Optuna's database, format 1."""

import json
from typing import Any, ClassVar, Literal, Self

from pydantic import Field, JsonValue, model_validator

from kaggle_digits.config.layers import FrozenModel
from kaggle_digits.config.recipe import BUCKET_COUNT, Recipe, validate_config
from kaggle_digits.store.schemas.base import StoredModel
from kaggle_digits.utils import files

STUDY_RECORD_KEY = "kaggle_digits"  # The study attribute that holds a `StudyRecord`.
TRIAL_COST_KEY = "cost of trial {number}"  # The study attribute that holds a rescored trial's relative cost.
TRAIN_PHASE = "train"


class TrialBudget(FrozenModel):
    """How long the base recipe trains in a trial."""

    steps: int | None = Field(default=None, ge=1, le=10**8)
    epochs: float | None = Field(default=None, gt=0, le=100_000)
    equal: bool = True  # Other recipes get the same training time. If false, they get the same epochs.

    @model_validator(mode="after")
    def _check_single_length(self) -> Self:
        if self.steps and self.epochs:
            raise ValueError("takes steps or epochs, not both")
        return self


class StudyDefinition(FrozenModel):
    """The keys of a study file that all trials must have in common, and the resolved base recipe."""

    base: Recipe
    preset: str | None = None
    set: dict[str, Any] = Field(default_factory=dict)  # Values by recipe key. `base` already includes them.
    space: dict[str, Any] = Field(min_length=1)  # A range or choices by Optuna parameter name.
    objective: Literal["log_loss", "pareto"] = "log_loss"
    cost: TrialBudget = TrialBudget()
    validation: float = Field(default=0.2, ge=0.05, le=0.5, multiple_of=1 / BUCKET_COUNT)
    prune: bool = True
    seed: int = Field(default=0, ge=0, lt=2**30)
    heartbeat: int = Field(default=3, ge=1, le=600)  # The interval in seconds.


class StudyRecord(StoredModel):
    """What a study was created with."""

    format_version: ClassVar[int] = 1

    definition: StudyDefinition
    data: str  # The digest of the training dataset.

    @classmethod
    def from_attribute(cls, attribute: JsonValue, origin: str) -> Self:
        """Return the record in a study attribute.

        Args:
            attribute: The value under `STUDY_RECORD_KEY`.
            origin: Names the study in error messages.

        Raises:
            DigitsError: If `attribute` does not match the schema, or has a higher format version.
        """
        values = files.parse_versioned_json(json.dumps(attribute), origin, cls.format_version)
        return validate_config(cls, values, origin)

    def to_attribute(self) -> JsonValue:
        """Return the value to store under `STUDY_RECORD_KEY`."""
        return {"format": self.format_version, **self.model_dump(mode="json")}


class TrialAttributes(StoredModel):
    """A trial's user attributes. Each field is one attribute, which is stored when its value becomes known."""

    base: bool = False  # Whether the trial trains the base recipe.
    redoes: int | None = None  # The number of the interrupted trial that this one retries.
    attempt: int = 1
    worker: str | None = None  # The id of the worker process.
    epochs: float | None = None
    seconds: dict[str, float] | None = None  # By phase: `compile`, `time`, `train` and `validate`.
    errors: int | None = None  # The number of misclassified validation images.
    problem: str | None = None  # Why the trial failed. An interrupted trial has none.

    @property
    def train_seconds(self) -> float | None:
        return self.seconds.get(TRAIN_PHASE) if self.seconds else None

    def to_user_attrs(self) -> dict[str, JsonValue]:
        """Return the fields that were set."""
        return self.model_dump(mode="json", exclude_unset=True)
