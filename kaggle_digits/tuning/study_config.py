"""Study files: the TOML that says what to search, and with what budget."""

from pathlib import Path
from typing import Any

from pydantic import Field, field_validator

from kaggle_digits.config.loading import load_preset, load_recipe, read_config_file
from kaggle_digits.config.recipe import validate_config
from kaggle_digits.errors import DigitsError
from kaggle_digits.store.schemas.study import StudyDefinition
from kaggle_digits.tuning.search_space import SearchSpace, flatten_table

BUILT_IN_STUDY_PATH = Path(__file__).with_name("quick.toml")
DEFAULT_PRESET = "fast"
COMPARED_KEYS = ("preset", "set", "objective", "cost", "validation", "prune", "seed", "heartbeat")


class StudyConfig(StudyDefinition):
    """A study file: the stored definition, and two keys that may differ between the commands that work on a study."""

    trials: int = Field(default=30, ge=1)
    data: str | None = None  # The absolute path of the training data. None means the workspace's train.csv.

    @field_validator("space")
    @classmethod
    def _flatten_space(cls, table: dict[str, Any]) -> dict[str, Any]:
        return dict(flatten_table(table))


def list_differences(definition: StudyDefinition, other: StudyDefinition) -> list[str]:
    """Return the keys in which `definition` differs from `other`, so that their trials are not comparable.

    A preset is compared by name, so a study keeps working when a release changes the preset.
    """
    differences = [key for key in COMPARED_KEYS if getattr(definition, key) != getattr(other, key)]
    if not definition.preset and definition.base != other.base:
        differences.append("base")
    distributions = SearchSpace(definition.space, definition.base).distributions
    other_distributions = SearchSpace(other.space, other.base).distributions
    changed_keys = [
        key for key in distributions | other_distributions if distributions.get(key) != other_distributions.get(key)
    ]
    if changed_keys:
        differences.append(f"space ({', '.join(sorted(changed_keys))})")
    return differences


def find_study_file(studies_directory: Path, study: Path | str | None) -> Path:
    """Return the path of a study file.

    Args:
        studies_directory: The workspace's `studies/`.
        study: A path, a name in `studies_directory`, or None for the built-in study.
    """
    if study is None:
        return BUILT_IN_STUDY_PATH
    for path in (Path(study).expanduser(), studies_directory / study, studies_directory / f"{study}.toml"):
        if path.is_file():
            return path
    if study == BUILT_IN_STUDY_PATH.stem:
        return BUILT_IN_STUDY_PATH
    known_names = ", ".join(sorted(path.stem for path in studies_directory.glob("*.toml"))) or "none"
    raise DigitsError(f"There is no study file {study}. Studies in {studies_directory}: {known_names}.")


def load_study_config(path: Path, workspace_root: Path) -> StudyConfig:
    """Read and validate a study file.

    Args:
        path: The study file.
        workspace_root: Where a relative path in the file starts, unless it exists beside the file.
    """
    values = read_config_file(path, "study")
    try:
        if "base" in values or ("preset" in values and "recipe" in values):
            raise DigitsError('Name the base recipe once, as preset = "fast" or as recipe = "mine.toml".')
        if "recipe" in values:
            base_recipe = load_recipe(_resolve_path(values.pop("recipe"), path.parent, workspace_root))
        else:
            base_recipe = load_preset(values.setdefault("preset", DEFAULT_PRESET))
        if isinstance(values.get("set"), dict):
            values["set"] = dict(flatten_table(values["set"]))
            base_recipe = base_recipe.changed(values["set"])
        if "data" in values:
            values["data"] = str(_resolve_path(values["data"], path.parent, workspace_root))
        config = validate_config(StudyConfig, values | {"base": base_recipe}, "It")
        space = SearchSpace(config.space, config.base)
        if "epochs" in space.distributions and config.objective != "pareto":
            raise DigitsError('Trials have equal cost, so epochs can vary only with objective = "pareto".')
    except DigitsError as error:
        raise DigitsError(f"The study {path} was rejected. {error}") from None
    return config


def _resolve_path(value: object, study_directory: Path, workspace_root: Path) -> Path:
    path = Path(str(value)).expanduser()
    directory = study_directory if (study_directory / path).exists() else workspace_root
    return (directory / path).absolute()
