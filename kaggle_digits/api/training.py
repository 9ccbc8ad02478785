"""Commands that make runs, and say what they can be made with."""

import time
from collections.abc import Mapping, Sequence
from typing import Any

from kaggle_digits.api import diagnostics
from kaggle_digits.api.arguments import Result, StrPath, to_optional_path
from kaggle_digits.config.loading import list_preset_names, load_preset, read_preset_text
from kaggle_digits.config.recipe import Recipe
from kaggle_digits.ensembling.creation import create_ensemble
from kaggle_digits.progress import Progress
from kaggle_digits.store.workspace import Workspace
from kaggle_digits.training.job import TrainingJob
from kaggle_digits.training.options import TrainingOptions
from kaggle_digits.training.resuming import find_interrupted_job


def presets(name: str | None = None) -> Any:
    """List the presets, or return one with every key explained."""
    if name is None:
        return [{"preset": each, "about": _about(each)} for each in list_preset_names()]
    recipe = load_preset(name)
    keys = [{"key": key, "value": value, "meaning": meaning} for key, value, meaning in recipe.describe_keys()]
    return {"preset": name, "about": _about(name), "recipe": recipe.model_dump(mode="json"), "keys": keys}


def train(
    preset: str | None = None,
    *,
    recipe: StrPath | Recipe | None = None,
    data: StrPath | None = None,
    test: StrPath | None = None,
    name: str | None = None,
    seed: int | None = None,
    settings: Mapping[str, Any] | None = None,
    minutes: float | None = None,
    resume: bool = False,
    workspace: StrPath = ".",
    progress: Progress | None = None,
    started: float | None = None,
) -> Result:
    """Train a run. `settings` changes the recipe as --set does. `minutes` counts from `started`, by default now."""
    started = started or time.monotonic()
    space = Workspace(workspace)
    changes = {**(settings or {}), **({} if seed is None else {"seed": seed})}
    chosen = recipe if isinstance(recipe, Recipe) else to_optional_path(recipe)
    options = TrainingOptions(preset, chosen, changes, to_optional_path(data), to_optional_path(test), minutes)
    job, name = find_interrupted_job(space, options, name) if resume else (TrainingJob.prepare(space, options), name)
    return dict(job.train(name, progress or Progress(), resume=resume, started=started).summarize())


def ensemble(runs: Sequence[str], name: str | None = None, *, workspace: StrPath = ".") -> Result:
    """Combine runs into a new run, with weights chosen on their validation predictions."""
    run = create_ensemble(Workspace(workspace), runs, name)
    members = [part.model_dump(include={"run", "weight", "temperature"}) for part in run.record.parts]
    left_out = [other for other in run.record.candidates if other not in [member["run"] for member in members]]
    return run.summarize() | {"members": members, "left_out": left_out}


def doctor(*, workspace: StrPath = ".") -> Result:
    """Report the device, XLA, credentials and data that were found."""
    return diagnostics.collect_diagnostics(Workspace(workspace))


def _about(preset: str) -> str:
    """Return the comment that a preset's file begins with."""
    return " ".join(line.removeprefix("# ") for line in read_preset_text(preset).split("\n\n")[0].splitlines())
