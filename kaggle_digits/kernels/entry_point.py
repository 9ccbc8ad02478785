"""The functions that a built kernel calls. They may import only what Kaggle's image has."""

import os
import platform
import shutil
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from importlib import metadata
from pathlib import Path

from kaggle_digits import __version__
from kaggle_digits.config.loading import load_recipe
from kaggle_digits.errors import DigitsError
from kaggle_digits.kernels import RESULTS_FILE, SUBMISSION_FILE, TRIALS_FILE, archive
from kaggle_digits.kernels.spec import get_training_label
from kaggle_digits.progress import Progress
from kaggle_digits.store import run_store
from kaggle_digits.store.workspace import Workspace
from kaggle_digits.training.job import TrainingJob
from kaggle_digits.training.options import TrainingOptions
from kaggle_digits.utils import files

INPUT_VARIABLE = "KAGGLE_DIGITS_INPUT"
KAGGLE_INPUT_DIRECTORY = "/kaggle/input"
REPORTED_LIBRARIES = ("tensorflow", "keras", "numpy", "pandas", "scipy", "scikit-learn", "pillow", "pydantic", "optuna")


class StdoutProgress(Progress):
    """Prints to standard output, since a notebook displays standard error as a warning."""

    def say(self, text: str) -> None:
        print(text, flush=True)


def run_training(
    recipe_text: str, minutes: float | None, competition: str, preset: str | None, settings: Mapping[str, object]
) -> None:
    """Train one run, and write `submission.csv` and `results.zip` into the current directory.

    Args:
        recipe_text: The kernel's RECIPE, in TOML. If it is empty, `minutes` selects the preset.
        minutes: The kernel's MINUTES.
        competition: The slug of the attached competition.
        preset: The `--preset` that the kernel was built with.
        settings: The `--set` values that the kernel was built with.
    """
    start_time = time.monotonic()
    progress = StdoutProgress()
    with _create_temporary_workspace(competition, progress) as workspace:
        options = _resolve_options(workspace, recipe_text, minutes, preset, settings)
        job = TrainingJob.from_options(workspace, options)
        run_name = run_store.resolve_run_name(workspace.runs_directory, None, f"kernel-{get_training_label(options)}")
        partial_directory = workspace.runs_directory / run_store.PARTIAL_DIRECTORY / run_name
        partial_directory.mkdir(parents=True)
        run = job.train_in_directory(partial_directory, progress, started=start_time)

        archive.write_archive(Path(RESULTS_FILE), workspace.root, run.directory.rglob("*"))
        if run.submission_path:
            files.write_text(Path(SUBMISSION_FILE), run.submission_path.read_text(encoding="utf-8"))
        record = run.record
        if record.validation_count:
            progress.say(f"Validation accuracy {record.validation_accuracy:.5f} on {record.validation_count:,} images.")
        progress.say(f"Wrote {SUBMISSION_FILE}, and the run in {RESULTS_FILE}.")


def run_search(
    study_name: str,
    study_text: str,
    base_recipe_text: str | None,
    minutes: float | None,
    competition: str,
    package_directory: str,
) -> None:
    """Run a study, and write `results.zip` into the current directory, even if the study fails.

    Args:
        study_name: The study's name in its database.
        study_text: The kernel's STUDY, in TOML.
        base_recipe_text: The kernel's BASE, in TOML, or None if the study names a preset.
        minutes: The kernel's MINUTES.
        competition: The slug of the attached competition.
        package_directory: Where the kernel extracted the package and any existing trials.
    """
    start_time = time.monotonic()
    progress = StdoutProgress()
    with _create_temporary_workspace(competition, progress) as workspace:
        from kaggle_digits.kernels import studies
        from kaggle_digits.tuning.storage import get_database_path
        from kaggle_digits.tuning.study_config import load_study_config
        from kaggle_digits.tuning.study_runner import SearchLimits, run_study

        study_paths = studies.write_study_files(workspace, study_name, study_text, base_recipe_text)
        database_path = get_database_path(workspace, study_name)
        embedded_database_path = Path(package_directory, TRIALS_FILE)
        if embedded_database_path.exists():
            shutil.copy(embedded_database_path, database_path)
        try:
            config = load_study_config(study_paths[0], workspace.root)
            limits = SearchLimits(minutes=minutes, start_time=start_time)
            run_study(workspace, study_name, config, limits, progress, sampler_salt=time.time_ns())
        finally:
            if database_path.exists():
                archive.write_archive(Path(RESULTS_FILE), workspace.root, [database_path, *study_paths])
                progress.say(f"Wrote the study in {RESULTS_FILE}.")


def find_input_directory(competition: str) -> Path:
    """Return the directory that has the files of `competition`, under /kaggle/input or KAGGLE_DIGITS_INPUT."""
    configured_root = os.environ.get(INPUT_VARIABLE)
    root = Path(configured_root or KAGGLE_INPUT_DIRECTORY).expanduser().absolute()
    directories = [root / "competitions" / competition, root / competition]
    if configured_root:
        directories.append(root)
    for directory in directories:
        workspace = Workspace()
        workspace.data_directory = directory
        if not workspace.list_missing_tables():
            return directory
    raise DigitsError(
        f"Found no train.csv, test.csv and sample_submission.csv in {' or '.join(map(str, directories))}. On Kaggle, "
        f"accept the rules of {competition} and add it as an input. Elsewhere, set {INPUT_VARIABLE} to the directory "
        "that has them."
    )


def _resolve_options(
    workspace: Workspace, recipe_text: str, minutes: float | None, preset: str | None, settings: Mapping[str, object]
) -> TrainingOptions:
    """Return the options of the build, so that the run is what `train` would give, unless RECIPE was edited."""
    if minutes:
        settings = {key: value for key, value in settings.items() if key != "epochs"}
    build_options = TrainingOptions(preset, settings=settings, minutes=minutes)
    if not recipe_text.strip():
        return build_options
    recipe_path = workspace.root / "RECIPE"
    files.write_text(recipe_path, recipe_text)
    recipe = load_recipe(recipe_path)
    if preset and recipe == build_options.resolve_recipe():
        return build_options
    return TrainingOptions(recipe=recipe, minutes=minutes)


def _format_versions() -> str:
    versions = [f"kaggle-digits {__version__}", f"Python {platform.python_version()}"]
    for library in REPORTED_LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            versions.append(f"{library} {metadata.version(library)}")
    return ", ".join(versions)


@contextmanager
def _create_temporary_workspace(competition: str, progress: Progress) -> Iterator[Workspace]:
    """Yield a workspace outside the current directory, which Kaggle keeps as output. Exit on a `DigitsError`."""
    progress.say(_format_versions())
    try:
        input_directory = find_input_directory(competition)
        progress.say(f"Data: {input_directory}")
        with tempfile.TemporaryDirectory(prefix="kernel-") as directory:
            workspace = Workspace(directory)
            workspace.bind_competition(competition)
            workspace.data_directory.symlink_to(input_directory, target_is_directory=True)
            yield workspace
    except DigitsError as error:
        raise SystemExit(f"Error: {error}") from None
