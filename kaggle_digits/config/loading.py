"""Load recipes from presets, files and --set options."""

import json
import tomllib
from importlib import resources
from pathlib import Path
from typing import Any

from kaggle_digits.config.recipe import Recipe, validate_config
from kaggle_digits.errors import DigitsError
from kaggle_digits.utils import files

MAX_FILE_MEGABYTES = 1
PRESET_DIRECTORY = resources.files("kaggle_digits.config") / "presets"


def list_preset_names() -> list[str]:
    return sorted(file.name.removesuffix(".toml") for file in PRESET_DIRECTORY.iterdir() if file.name.endswith(".toml"))


def read_preset_text(name: str) -> str:
    """Return the TOML of the preset `name`, or raise `DigitsError` if there is no such preset."""
    preset_names = list_preset_names()
    if name not in preset_names:
        raise DigitsError(f"--preset must be one of {', '.join(preset_names)}, but got {name!r}.")
    return (PRESET_DIRECTORY / f"{name}.toml").read_text(encoding="utf-8")


def read_preset_description(name: str) -> str:
    """Return the comment at the top of the preset `name`, as one line."""
    comment, _, _ = read_preset_text(name).partition("\n\n")
    return " ".join(line.removeprefix("# ") for line in comment.splitlines())


def load_preset(name: str) -> Recipe:
    return validate_config(Recipe, tomllib.loads(read_preset_text(name)), f"The preset {name}")


def read_config_file(path: Path, file_kind: str) -> dict[str, Any]:
    """Return the unvalidated values of a TOML file, or of a JSON file such as a run's `recipe.json`.

    Args:
        path: The file. Only the suffix `.json` selects JSON.
        file_kind: Names the content in error messages, such as `recipe` or `study`.

    Raises:
        DigitsError: If the file is missing, too large, malformed or of a newer format.
    """
    try:
        if path.stat().st_size > MAX_FILE_MEGABYTES * 2**20:
            raise DigitsError(f"{path} is not a {file_kind}: it is larger than the limit of {MAX_FILE_MEGABYTES} MB.")
        text = path.read_text(encoding="utf-8-sig")
        values = dict(json.loads(text)) if path.suffix.lower() == ".json" else tomllib.loads(text)
        return files.parse_versioned_json(text, path) if "format" in values else values
    except UnicodeDecodeError:
        cause = "it is not UTF-8 text. Save it as UTF-8"
    except tomllib.TOMLDecodeError as error:
        cause = f"{error}. TOML needs straight quotes, plain spaces, decimal points, and paths with forward slashes"
    except OSError as error:
        cause = error.strerror or str(error)
    except (ValueError, TypeError, RecursionError) as error:
        cause = str(error)
    raise DigitsError(f"Cannot read the {file_kind} {path}: {cause}.")


def load_recipe(path: Path) -> Recipe:
    """Read a recipe from `path`: a TOML file, or a run's `recipe.json`."""
    return validate_config(Recipe, read_config_file(path, "recipe"), f"The recipe {path}")


def parse_setting(assignment: str) -> tuple[str, Any]:
    """Split `assignment`, which is KEY=VALUE. The value is parsed as TOML, and is kept as text if that fails."""
    key, separator, value_text = (part.strip() for part in assignment.partition("="))
    if not separator:
        raise DigitsError(f"--set takes KEY=VALUE, such as epochs=2, but got {assignment!r}.")
    try:
        return key, tomllib.loads(f"value = {value_text}")["value"]
    except tomllib.TOMLDecodeError:
        return key, value_text
