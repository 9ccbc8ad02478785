"""The `search` and `dashboard` commands."""

import re
from contextlib import suppress
from importlib import import_module, util
from pathlib import Path
from typing import TypedDict

from kaggle_digits.api.arguments import StrPath, to_optional_path
from kaggle_digits.api.output_kinds import FIGURE, TRIAL_RECIPE
from kaggle_digits.api.output_paths import check_replaceable
from kaggle_digits.errors import DigitsError
from kaggle_digits.progress import Progress, TrialSummary
from kaggle_digits.store.workspace import Workspace
from kaggle_digits.tuning.figures import save_study_figures
from kaggle_digits.tuning.promotion import promote_trials
from kaggle_digits.tuning.rescoring import RescoredTrial, rescore_candidates, select_candidates
from kaggle_digits.tuning.storage import STUDIES_DIRECTORY, Database, get_database_path, suppress_optuna_messages
from kaggle_digits.tuning.study_config import find_study_file, load_study_config
from kaggle_digits.tuning.study_runner import SearchLimits, run_study
from kaggle_digits.tuning.trials import find_pareto_front, rank_trials, summarize_trial

DASHBOARD_HOST = "127.0.0.1"
STUDY_FIGURE_PATTERN = re.compile(r"(history|pareto|importances)\.png")
TRIAL_RECIPE_PATTERN = re.compile(r"trial-\d+\.toml")


class SearchResult(TypedDict):
    """The keys from `promoted` on are empty or None unless a trial was promoted."""

    study: str
    trials: list[TrialSummary]
    best: TrialSummary | None
    pareto: list[int] | None  # The trial numbers of the Pareto front, in a study with that objective.
    pictures: list[str]  # The paths of the figures.
    promoted: list[str]  # The names of the runs, best first.
    rescored: list[RescoredTrial] | None  # The base recipe, and then the promoted trials.
    better: bool | None  # Whether the winner beats the base recipe beyond noise.
    recipe: str | None  # The path of the winner's recipe.
    ensemble: str | None


class DashboardResult(TypedDict):
    url: str


def search(
    study: StrPath | None = None,
    *,
    trials: int | None = None,
    minutes: float | None = None,
    workers: int | None = None,
    storage: str | None = None,
    promote: int = 0,
    name: str | None = None,
    data: StrPath | None = None,
    workspace: StrPath = ".",
    progress: Progress | None = None,
    started: float | None = None,
) -> SearchResult:
    """Run or resume an Optuna study, plot it, and optionally train its best trials as runs.

    Args:
        study: A study file, or its name in the workspace's `studies/`. By default, the built-in study.
        trials: The study's total of complete and pruned trials. With no limit given, the study file's `trials`.
        minutes: The time limit of the search, without the promotion.
        workers: The number of processes. By default one for each GPU, or one.
        storage: The URL of a PostgreSQL or SQLite database, instead of `studies/NAME.db`.
        promote: How many of the best trials to rescore and to train at full length.
        name: The study's name. By default, the stem of its file.
        data: Labeled images, instead of the study file's `data`.
        workspace: The workspace directory.
        progress: Receives messages and progress. By default they go to standard error.
        started: When `minutes` began, as a value of `time.monotonic`. By default, now.
    """
    opened_workspace = Workspace(workspace)
    progress = progress or Progress()
    limits = SearchLimits(trials, minutes, workers, started)
    if promote < 0:
        raise DigitsError(f"--promote takes a number of 0 or more, but got {promote}.")
    studies_directory = opened_workspace.root / STUDIES_DIRECTORY
    study_path = find_study_file(studies_directory, study)
    config = load_study_config(study_path, opened_workspace.root)
    if data:
        config = config.model_copy(update={"data": str(Path(data).expanduser().absolute())})
    name = name or study_path.stem
    output_directory = (studies_directory / name).absolute()
    _check_study_outputs(opened_workspace, output_directory, writes_recipe=promote > 0)

    optuna_study, objective = run_study(opened_workspace, name, config, limits, progress, storage)
    database = Database(storage or get_database_path(opened_workspace, name))
    with suppress_optuna_messages(), database.translate_errors():
        all_trials = optuna_study.get_trials(deepcopy=False)
        figure_paths = save_study_figures(optuna_study, output_directory)
        candidates = select_candidates(objective, all_trials, promote)
        rescored_rows = rescore_candidates(optuna_study, objective, candidates, progress) if candidates else []

    ranked_trials = rank_trials(all_trials)
    result = SearchResult(
        study=name,
        trials=[summarize_trial(trial) for trial in all_trials],
        best=summarize_trial(ranked_trials[0]) if ranked_trials else None,
        pareto=[trial.number for trial in find_pareto_front(all_trials)] if config.objective == "pareto" else None,
        pictures=[str(path) for path in figure_paths],
        promoted=[],
        rescored=None,
        better=None,
        recipe=None,
        ensemble=None,
    )
    candidate_rows = rescored_rows[1:]  # The first row is the base recipe's.
    if candidate_rows:
        data_path = to_optional_path(config.data)
        promotion = promote_trials(
            opened_workspace, objective, all_trials, candidate_rows, data_path, output_directory, progress
        )
        for row, run_name in zip(candidate_rows, promotion.run_names, strict=True):
            row["run"] = run_name
        result["promoted"] = promotion.run_names
        result["rescored"] = rescored_rows
        result["better"] = candidate_rows[0]["better"]
        result["recipe"] = str(promotion.recipe_path)
        result["ensemble"] = promotion.ensemble_name
    elif promote:
        progress.say("There is nothing to promote: no trial but the base recipe's is complete. Run more trials.")
    return result


def dashboard(
    study: StrPath | None = None, *, storage: str | None = None, port: int = 8080, workspace: StrPath = "."
) -> DashboardResult:
    """Serve a study with optuna-dashboard on the loopback interface, until Ctrl-C.

    Args:
        study: A study's name or file. By default, the most recently modified study.
        storage: The URL of a database to serve instead.
        port: The TCP port.
        workspace: The workspace directory.
    """
    opened_workspace = Workspace(workspace)
    location = storage or _find_database(opened_workspace, study)
    if not util.find_spec("optuna_dashboard"):
        raise DigitsError('This needs optuna-dashboard. Run `make dashboard`, or `pip install ".[dashboard]"`.')
    database = Database(location)
    url = f"http://{DASHBOARD_HOST}:{port}/"
    with suppress_optuna_messages(), database.translate_errors(), suppress(KeyboardInterrupt):
        optuna_storage = database.open_storage()
        Progress().say(f"{database} is served at {url} until you press Ctrl-C.")
        import_module("optuna_dashboard").run_server(optuna_storage, host=DASHBOARD_HOST, port=port)
    return DashboardResult(url=url)


def _check_study_outputs(workspace: Workspace, output_directory: Path, *, writes_recipe: bool) -> None:
    """Raise if the study's figures or its winner's recipe would replace a file of another kind."""
    if output_directory.is_file():
        raise DigitsError(f"The study needs the directory {output_directory}, which is a file. Choose another --name.")
    for path in output_directory.glob("*"):
        if STUDY_FIGURE_PATTERN.fullmatch(path.name):
            check_replaceable(path, FIGURE, workspace)
        elif writes_recipe and TRIAL_RECIPE_PATTERN.fullmatch(path.name):
            check_replaceable(path, TRIAL_RECIPE, workspace)


def _find_database(workspace: Workspace, study: StrPath | None) -> Path:
    """Return the SQLite file of `study`, or the most recently modified one."""
    studies_directory = workspace.root / STUDIES_DIRECTORY
    existing_paths = sorted(studies_directory.glob("*.db"), key=lambda path: path.stat().st_mtime)
    if study:
        path = get_database_path(workspace, Path(study).name.removesuffix(".toml").removesuffix(".db"))
    else:
        path = existing_paths[-1] if existing_paths else studies_directory
    if path not in existing_paths:
        raise DigitsError(f"{path} holds no study yet. Run `kaggle-digits search` first.")
    return path
