"""The search space: a distribution for each key that varies, and the recipe for a set of parameter values."""

import difflib
from collections.abc import Iterator, Mapping
from typing import Any

from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution

from kaggle_digits.config import model_summary
from kaggle_digits.config.layers import FrozenModel
from kaggle_digits.config.recipe import Recipe, validate_config
from kaggle_digits.errors import DigitsError
from kaggle_digits.progress import ParamValue
from kaggle_digits.tuning.architecture import ArchitectureParams, apply_architecture_params

NETWORK_PREFIX = "network."
NESTED_TABLE_NAMES = ("augment", "network")
STEP_TOLERANCE = 1e-9  # How far from an integer a value's step count may be.
# The recipe keys that a trial sets itself, and those that would make trials incomparable.
FIXED_KEYS = (
    "network",
    "variants",
    "prepare",
    "size",
    "balance",
    "min_steps",
    "patience",
    "snapshots",
    "restart_share",
    "restart_rate",
    "seeds",
    "folds",
    "holdout",
    "tta",
    "seed",
    "pace",
    "device",
    "xla",
    "precision",
)

Params = Mapping[str, ParamValue]
Distribution = CategoricalDistribution | FloatDistribution | IntDistribution


class RangeEntry(FrozenModel):
    low: float
    high: float
    step: float | None = None
    log: bool = False


class ChoicesEntry(FrozenModel):
    choices: tuple[ParamValue, ...]


def flatten_table(table: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """Yield the items of `table`, with dotted keys such as `augment.shift` for the tables that TOML nests."""
    for key, value in table.items():
        if key in NESTED_TABLE_NAMES and isinstance(value, dict):
            for nested_key, nested_value in value.items():
                yield f"{key}.{nested_key}", nested_value
        else:
            yield key, value


class SearchSpace:
    """A study file's [space] table as Optuna distributions.

    Args:
        table: A range or choices for each dotted key.
        base_recipe: The recipe that the parameters change.

    Raises:
        DigitsError: If a key cannot vary, or if a range or a choice is invalid for its key.
    """

    def __init__(self, table: Mapping[str, object], base_recipe: Recipe) -> None:
        self.base_recipe = base_recipe
        self._base_values = _get_tunable_values(base_recipe)
        if any(key.startswith(NETWORK_PREFIX) for key in table):
            for field, value in ArchitectureParams.from_network(base_recipe.network):
                self._base_values[NETWORK_PREFIX + field] = value
        self.distributions = {key: self._create_distribution(key, entry) for key, entry in table.items()}

    def get_base_params(self) -> dict[str, ParamValue]:
        """Return the base recipe's parameter values, without those that are outside their distribution."""
        return {
            key: self._base_values[key]
            for key, distribution in self.distributions.items()
            if _contains_value(distribution, self._base_values[key])
        }

    def create_recipe(self, params: Params, image_shape: model_summary.Shape) -> Recipe:
        """Return the base recipe with `params` applied, for images of `image_shape`."""
        recipe_settings = {}
        architecture_params = {}
        for key, value in params.items():
            if key.startswith(NETWORK_PREFIX):
                architecture_params[key.removeprefix(NETWORK_PREFIX)] = value
            else:
                recipe_settings[key] = value
        return apply_architecture_params(self.base_recipe.changed(recipe_settings), architecture_params, image_shape)

    def _create_distribution(self, key: str, entry: object) -> Distribution:
        self._check_key(key)
        if not isinstance(entry, dict):
            raise DigitsError(
                f"In [space], {key} takes {{ low = 1, high = 3 }} for a range, or {{ choices = [1, 3] }} for a list, "
                f"but got {entry!r}."
            )
        if "choices" in entry:
            return self._create_categorical_distribution(key, entry)
        return self._create_numeric_distribution(key, entry)

    def _check_key(self, key: str) -> None:
        if key in FIXED_KEYS:
            raise DigitsError(f"In [space], {key} cannot vary in a study. Give it one value under [set].")
        if key not in self._base_values:
            known_keys = [*self._base_values, *(NETWORK_PREFIX + field for field in ArchitectureParams.model_fields)]
            close_matches = difflib.get_close_matches(key, known_keys, n=1)
            hint = f" Did you mean {close_matches[0]}?" if close_matches else ""
            raise DigitsError(f"In [space], {key} is not a key.{hint}")

    def _create_categorical_distribution(self, key: str, entry: object) -> CategoricalDistribution:
        choices = validate_config(ChoicesEntry, entry, f"In [space], {key}").choices
        if not choices:
            raise DigitsError(f"In [space], {key} has no choices.")
        unique_choices = dict.fromkeys(self._validate_value(key, choice) for choice in choices)
        return CategoricalDistribution(list(unique_choices))

    def _create_numeric_distribution(self, key: str, entry: object) -> FloatDistribution | IntDistribution:
        value_type = type(self._base_values[key])
        if value_type not in (int, float):
            raise DigitsError(f"In [space], {key} is not a number, so it takes {{ choices = [...] }}.")
        bounds = validate_config(RangeEntry, entry, f"In [space], {key}")
        low = self._validate_value(key, bounds.low)
        high = self._validate_value(key, bounds.high)
        try:
            if value_type is float:
                return FloatDistribution(low, high, bounds.log, bounds.step)
            if bounds.step is None:
                return IntDistribution(low, high, bounds.log)
            if not bounds.step.is_integer():
                raise ValueError(f"step must be an integer, but got {bounds.step}")
            return IntDistribution(low, high, bounds.log, int(bounds.step))
        except ValueError as error:
            raise DigitsError(f"In [space], {key} is not a range: {str(error).rstrip('.')}.") from None

    def _validate_value(self, key: str, value: ParamValue) -> Any:
        """Return `value` in the type of `key`, or raise if no recipe may have it."""
        origin = f"In [space], {key}"
        if key.startswith(NETWORK_PREFIX):
            field = key.removeprefix(NETWORK_PREFIX)
            values = ArchitectureParams.from_network(self.base_recipe.network).model_dump() | {field: value}
            return getattr(validate_config(ArchitectureParams, values, origin), field)
        try:
            return _get_tunable_values(self.base_recipe.changed({key: value}))[key]
        except DigitsError as error:
            raise DigitsError(str(error).replace("The recipe", origin)) from None


def _get_tunable_values(recipe: Recipe) -> dict[str, ParamValue]:
    """Return the value of each recipe key that can vary, in the key's declared type."""
    recipe = Recipe.model_validate(recipe.model_dump())  # Defaults are not validated, so a float field may hold 0.
    return {key: value for key, value, _ in recipe.describe_keys() if key not in FIXED_KEYS}


def _contains_value(distribution: Distribution, value: ParamValue) -> bool:
    if isinstance(distribution, CategoricalDistribution):
        return value in distribution.choices
    number = float(value)
    if not distribution.low <= number <= distribution.high:
        return False
    if not distribution.step:
        return True
    step_count = (number - distribution.low) / distribution.step
    return abs(step_count - round(step_count)) < STEP_TOLERANCE
