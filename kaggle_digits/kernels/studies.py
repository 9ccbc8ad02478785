"""Transfer a study to a kernel and back. The kernel embeds the existing trials, and a pull merges the new ones."""

import json
import re
import sqlite3
from contextlib import closing
from datetime import datetime
from pathlib import Path

import optuna
from optuna.trial import FrozenTrial, TrialState

from kaggle_digits.errors import DigitsError
from kaggle_digits.kernels import RESULTS_FILE
from kaggle_digits.kernels.import_summary import ImportedStudy
from kaggle_digits.kernels.spec import KernelSpec, format_minutes_assignment, format_string_literal
from kaggle_digits.store.schemas.study import StudyDefinition, StudyRecord
from kaggle_digits.store.workspace import Workspace
from kaggle_digits.tuning.storage import (
    STUDIES_DIRECTORY,
    Database,
    create_or_load_study,
    get_database_path,
    read_study_record,
    suppress_optuna_messages,
)
from kaggle_digits.tuning.study_config import find_study_file, list_differences, load_study_config
from kaggle_digits.tuning.trials import FINISHED_STATES, read_attributes
from kaggle_digits.utils import files

DEFAULT_MINUTES = 60
BASE_RECIPE_FILE = "base.toml"
PARETO_NAME_SUFFIX = "-kaggle"  # Training times on Kaggle are not comparable with local ones.
RENAME_HINT = "Pull it as another study, with --name."
RECIPE_LINE_PATTERN = re.compile(r"""^[ \t]*["']?recipe["']?[ \t]*=.*$""", re.MULTILINE)


def create_study_spec(workspace: Workspace, competition: str, study: Path | str, minutes: float | None) -> KernelSpec:
    """Return a kernel that runs a study, starting from the trials that the workspace has.

    Args:
        workspace: Holds the study's database, if there is one.
        competition: The slug of the competition whose data the kernel uses.
        study: A study file, or its name in the workspace's `studies/`.
        minutes: The time limit of the search. By default, `DEFAULT_MINUTES`.
    """
    study_path = find_study_file(workspace.root / STUDIES_DIRECTORY, str(study))
    config = load_study_config(study_path, workspace.root)
    if config.data or study_path.suffix.lower() == ".json":
        raise DigitsError(f"A kernel has only the competition's data, so {study_path} must be TOML with no `data` key.")
    study_name = study_path.stem
    if config.objective == "pareto":
        study_name = study_name.removesuffix(PARETO_NAME_SUFFIX) + PARETO_NAME_SUFFIX

    study_text = _rewrite_recipe_path(study_path.read_text(encoding="utf-8-sig"), study_name)
    base_literal = "None" if config.preset else format_string_literal(config.base.to_toml())
    settings_code = (
        "# The study, in TOML. Edit it freely, unless it has trials already.\n"
        f"STUDY = {format_string_literal(study_text)}\n\n"
        "# The base recipe, if the study names no preset.\n"
        f"BASE = {base_literal}\n\n"
        "# The time limit of the search.\n"
        f"{format_minutes_assignment(DEFAULT_MINUTES if minutes is None else minutes)}"
    )
    return KernelSpec(
        competition=competition,
        label=f"study {study_name}",
        description=f"Runs an Optuna study with one worker for each GPU, and writes its database, in {RESULTS_FILE}.",
        settings_code=settings_code,
        entry_point_call=f"run_search({study_name!r}, STUDY, BASE, MINUTES, {competition!r}, package.name)",
        trials_database=_serialize_database(get_database_path(workspace, study_name), config),
    )


def write_study_files(
    workspace: Workspace, study_name: str, study_text: str, base_recipe_text: str | None
) -> list[Path]:
    """Write a study's files where `search NAME` finds them. Existing files are kept.

    Args:
        workspace: The destination.
        study_name: The stem of the study file.
        study_text: Its content.
        base_recipe_text: The content of the base recipe's file, or None if the study names a preset.

    Returns:
        The path of the study file, and then that of the base recipe if there is one.
    """
    study_path = get_database_path(workspace, study_name).with_suffix(".toml")
    paths = [study_path]
    if base_recipe_text:  # Written first, so that the study file never names a missing file.
        base_recipe_path = study_path.parent / study_name / BASE_RECIPE_FILE
        paths.append(base_recipe_path)
        if not base_recipe_path.exists():
            files.write_text(base_recipe_path, base_recipe_text)
    if not study_path.exists():
        files.write_text(study_path, _rewrite_recipe_path(study_text, study_name))
    return paths


def import_study(workspace: Workspace, pulled_database_path: Path, study_name: str) -> ImportedStudy:
    """Add a kernel's trials to a study of the workspace, which is created if it does not exist.

    Args:
        workspace: The destination.
        pulled_database_path: The kernel's SQLite file, with its study files beside it.
        study_name: The study's name in `workspace`.

    Raises:
        DigitsError: If the workspace's study has another definition or other data.
    """
    pulled_trials, pulled_record = _read_database(pulled_database_path)
    database_path = get_database_path(workspace, study_name)
    pulled_study_path = pulled_database_path.with_suffix(".toml")
    if not pulled_study_path.is_file():
        raise DigitsError(f"The study in {RESULTS_FILE} has no {pulled_study_path.name}. Nothing was imported.")
    local_study_path = database_path.with_suffix(".toml")
    if local_study_path.exists():
        local_config = load_study_config(local_study_path, workspace.root)
        _check_same_definition(pulled_record.definition, local_config, local_study_path, RENAME_HINT)

    database = Database(database_path)
    with suppress_optuna_messages(), database.translate_errors():
        study, definition = create_or_load_study(database, study_name, pulled_record.definition, pulled_record.data)
        if definition.base != pulled_record.definition.base:
            raise DigitsError(f"{database_path} began with another version of its preset. {RENAME_HINT}")
        base_recipe_path = pulled_database_path.parent / pulled_database_path.stem / BASE_RECIPE_FILE
        base_recipe_text = _read_text(base_recipe_path) if base_recipe_path.is_file() else None
        write_study_files(workspace, study_name, _read_text(pulled_study_path), base_recipe_text)
        with database.acquire_lock():
            added_count = _merge_trials(study, pulled_trials)
        return ImportedStudy(
            run=None,
            study=study_name,
            database=str(database_path.absolute()),
            trials=len(study.trials),
            added=added_count,
            new=added_count > 0,
        )


def _merge_trials(study: optuna.Study, pulled_trials: list[FrozenTrial]) -> int:
    """Add the pulled trials that are new, except interrupted ones and a second base trial. Return how many."""
    local_trials = study.get_trials(deepcopy=False)
    known_identities = {_get_trial_identity(trial) for trial in local_trials}
    has_base_trial = any(trial.state in FINISHED_STATES and read_attributes(trial).base for trial in local_trials)
    new_trials = []
    for trial in pulled_trials:
        attributes = read_attributes(trial)
        failed_by_itself = trial.state == TrialState.FAIL and attributes.problem is not None
        has_result = trial.state in FINISHED_STATES or failed_by_itself
        is_duplicate = _get_trial_identity(trial) in known_identities or (has_base_trial and attributes.base)
        if has_result and not is_duplicate:
            trial.user_attrs.pop("redoes", None)  # It is a trial number in the other database.
            new_trials.append(trial)
    study.add_trials(new_trials)
    return len(new_trials)


def _get_trial_identity(trial: FrozenTrial) -> tuple[datetime | None, str | None]:
    """Return what identifies a trial in every copy of a study. Its number does not."""
    return trial.datetime_start, read_attributes(trial).worker


def _read_database(path: Path) -> tuple[list[FrozenTrial], StudyRecord]:
    """Return the trials and the record of the study that the SQLite file is named after."""
    database = Database(path)
    with suppress_optuna_messages(), database.translate_errors():
        storage = database.open_storage()
        try:
            study = optuna.load_study(study_name=path.stem, storage=storage)
            return study.get_trials(deepcopy=False), read_study_record(study)
        except KeyError:
            raise DigitsError(f"{path.name} holds no kaggle-digits study named {path.stem}.") from None
        finally:
            storage.engine.dispose()


def _serialize_database(path: Path, definition: StudyDefinition) -> bytes:
    """Return a consistent snapshot of the SQLite file, which must have `definition`. Empty if it does not exist."""
    if not path.exists():
        return b""
    _, record = _read_database(path)
    hint = "Revert the change, or copy the study's file to a new name."
    _check_same_definition(definition, record.definition, path, hint)
    with closing(sqlite3.connect(path)) as connection, closing(sqlite3.connect(":memory:")) as snapshot:
        connection.backup(snapshot)
        return snapshot.serialize()


def _check_same_definition(definition: StudyDefinition, other: StudyDefinition, other_path: Path, hint: str) -> None:
    if differences := list_differences(definition, other):
        raise DigitsError(f"This study differs from {other_path} in {' and '.join(differences)}. {hint}")


def _rewrite_recipe_path(study_text: str, study_name: str) -> str:
    """Point the `recipe` key, if there is one, to the copy of the base recipe that `write_study_files` writes."""
    quoted_path = json.dumps(f"{study_name}/{BASE_RECIPE_FILE}", ensure_ascii=False)
    return RECIPE_LINE_PATTERN.sub(lambda _: f"recipe = {quoted_path}", study_text, count=1)


def _read_text(path: Path) -> str:
    return path.read_text(encoding="utf-8", errors="replace")
