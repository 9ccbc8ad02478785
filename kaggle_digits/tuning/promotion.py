"""Promote rescored trials: write the winner's recipe, train each at full length, and ensemble the runs."""

import re
from dataclasses import dataclass
from pathlib import Path

from optuna.trial import FrozenTrial

from kaggle_digits.config.recipe import Recipe
from kaggle_digits.ensembling.creation import create_ensemble
from kaggle_digits.errors import DigitsError
from kaggle_digits.progress import Progress
from kaggle_digits.store import run_store
from kaggle_digits.store.workspace import Workspace
from kaggle_digits.training.job import TrainingJob
from kaggle_digits.training.options import TrainingOptions
from kaggle_digits.tuning.objective import Objective
from kaggle_digits.tuning.rescoring import RescoredTrial
from kaggle_digits.utils import files


@dataclass(frozen=True)
class Promotion:
    run_names: list[str]  # One for each promoted trial, best first.
    recipe_path: Path  # The winner's recipe.
    ensemble_name: str | None


def promote_trials(
    workspace: Workspace,
    objective: Objective,
    trials: list[FrozenTrial],
    rescored_trials: list[RescoredTrial],
    data_path: Path | None,
    output_directory: Path,
    progress: Progress,
) -> Promotion:
    """Train rescored trials as runs. Finished runs are reused, and interrupted ones are resumed.

    Args:
        workspace: Receives the runs.
        objective: The study's objective.
        trials: All trials of the study, in order of their numbers.
        rescored_trials: The rows of one or more trials to promote, best first, without the base recipe's row.
        data_path: The training data, or None for the workspace's train.csv.
        output_directory: `studies/NAME`, which receives the winner's recipe.
        progress: Receives the progress of each training.
    """
    recipes_by_number = {}
    for row in rescored_trials:
        assert row["trial"] is not None
        recipes_by_number[row["trial"]] = objective.create_full_recipe(trials[row["trial"]].params, row["cost"])
    winner_recipe = next(iter(recipes_by_number.values()))
    recipe_path = _write_winner_recipe(output_directory, rescored_trials[0], winner_recipe)

    run_stem = re.sub(r"\s", "-", output_directory.name)
    run_names = []
    for trial_number, recipe in recipes_by_number.items():
        options = TrainingOptions(recipe=recipe, data=data_path)
        run_names.append(_find_or_train_run(workspace, options, f"{run_stem}-trial{trial_number}", progress))
    ensemble_name = None
    if len(run_names) > 1:
        ensemble_name = _find_or_create_ensemble(workspace, run_names, f"{run_stem}-ensemble", progress)
    return Promotion(run_names, recipe_path, ensemble_name)


def _write_winner_recipe(output_directory: Path, winner: RescoredTrial, recipe: Recipe) -> Path:
    comparison = "better than" if winner["better"] else "not better, beyond noise, than"
    heading = f"# Trial {winner['trial']} of the study {output_directory.name}. It is {comparison} the base recipe."
    path = output_directory / f"trial-{winner['trial']}.toml"
    files.write_text(path, f"{heading}\n\n{recipe.to_toml()}")
    return path


def _find_or_train_run(workspace: Workspace, options: TrainingOptions, stem: str, progress: Progress) -> str:
    job = TrainingJob.from_options(workspace, options)
    return job.reuse_or_train_run(progress, name_stem=stem).run.name


def _find_or_create_ensemble(workspace: Workspace, run_names: list[str], stem: str, progress: Progress) -> str | None:
    for run in run_store.list_runs(workspace.runs_directory):
        if run.record.candidates == run_names:
            return run.name
    try:
        name = run_store.resolve_run_name(workspace.runs_directory, None, stem)
        return create_ensemble(workspace, run_names, name).name
    except DigitsError as error:
        progress.say(f"The promoted runs were not ensembled. {error}")
        return None
