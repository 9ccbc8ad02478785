"""The part of a kernel's code that depends on its job: the editable settings and the call of the entry point."""

import re
from dataclasses import dataclass

from kaggle_digits.errors import DigitsError
from kaggle_digits.kernels import RESULTS_FILE, SUBMISSION_FILE
from kaggle_digits.training.options import TrainingOptions

MAX_MINUTES = 700  # Kaggle stops a session after 12 hours.


@dataclass(frozen=True)
class KernelSpec:
    competition: str
    label: str  # Part of the kernel's slug.
    description: str
    settings_code: str  # The assignments at the top of the kernel, which the user may edit.
    entry_point_call: str  # A call of a function in `entry_point`, without the module's name.
    trials_database: bytes = b""  # The SQLite database of a study that has trials.


def create_training_spec(competition: str, options: TrainingOptions) -> KernelSpec:
    """Return a kernel that trains one run with `options` on the data of `competition`."""
    recipe = options.resolve_recipe()
    if options.auto_selects_preset:
        recipe_comment = "With no recipe here, MINUTES chooses the preset on the machine that runs this."
        recipe_text = ""
    else:
        recipe_comment = "The recipe, in TOML. Edit it freely: `kaggle-digits presets fast` explains every key."
        recipe_text = recipe.to_toml()
    settings_code = (
        f"# {recipe_comment}\nRECIPE = {format_string_literal(recipe_text)}\n\n"
        "# A wall-clock budget, which overrides the recipe's epochs; or None.\n"
        f"{format_minutes_assignment(options.minutes)}"
    )
    preset = None if options.recipe or options.auto_selects_preset else options.preset_name
    settings = {}
    if not options.recipe:
        settings = {key: value for key, value, _ in recipe.describe_keys() if key in options.settings}
    return KernelSpec(
        competition=competition,
        label=get_training_label(options),
        description=f"Trains one run, and writes its {SUBMISSION_FILE} and the run itself, in {RESULTS_FILE}.",
        settings_code=settings_code,
        entry_point_call=f"run_training(RECIPE, MINUTES, {competition!r}, preset={preset!r}, settings={settings!r})",
    )


def get_training_label(options: TrainingOptions) -> str:
    """Return the word for `options` in the names of a kernel and of its run."""
    return "timed" if options.auto_selects_preset else options.preset_name


def format_string_literal(text: str) -> str:
    """Return a triple-quoted Python literal that shows `text` line by line, and evaluates to exactly `text`."""
    escaped_text = "".join(map(_escape_character, text))
    # A quote before another quote, or at the end, could close the literal.
    escaped_text = re.sub(r'"(?="|\Z)', r'\\"', escaped_text)
    return f'"""\\\n{escaped_text}"""'


def format_minutes_assignment(minutes: float | None) -> str:
    """Return the statement that assigns `minutes` to MINUTES, or raise if a kernel cannot run for that long."""
    if minutes is None:
        return "MINUTES = None"
    if not 0 < minutes <= MAX_MINUTES:
        raise DigitsError(
            f"--minutes takes up to {MAX_MINUTES}, since Kaggle stops a kernel after 12 hours, but got {minutes:g}."
        )
    return f"MINUTES = {minutes:g}"


def _escape_character(character: str) -> str:
    if character == "\n" or (character.isprintable() and character != "\\"):
        return character
    return ascii(character)[1:-1]
