"""The `kernel` commands, which train on Kaggle's GPUs."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypedDict

from kaggle_digits.api.arguments import StrPath, to_optional_path
from kaggle_digits.api.output_paths import check_not_stored
from kaggle_digits.config.recipe import Recipe
from kaggle_digits.errors import DigitsError
from kaggle_digits.kernels import RESULTS_FILE
from kaggle_digits.kernels.archive import extract_archive
from kaggle_digits.kernels.builder import write_kernel
from kaggle_digits.kernels.client import KernelClient, KernelSummary
from kaggle_digits.kernels.import_summary import ImportedRun, ImportedStudy
from kaggle_digits.kernels.result_import import import_results
from kaggle_digits.kernels.spec import create_training_spec
from kaggle_digits.kernels.staging import create_staging_directory
from kaggle_digits.progress import Progress
from kaggle_digits.store.workspace import DIGIT_RECOGNIZER, PRACTICE_COMPETITION, Workspace
from kaggle_digits.training.options import TrainingOptions


class KernelBuildResult(TypedDict):
    script: str  # The path of the script or the notebook.
    bytes: int
    competition: str
    practice: bool  # Whether it was built in a practice workspace, which cannot push it.


class KernelStatusResult(KernelSummary):
    status: str
    reason: str | None  # Why the kernel failed.


class PullOrigin(TypedDict):
    """The kernel that was pulled. The values are None for local results."""

    kernel: str | None
    version: int | None
    url: str | None


class PulledRun(PullOrigin, ImportedRun):
    """The result of `kernel_pull` for a kernel that trained a run."""


class PulledStudy(PullOrigin, ImportedStudy):
    """The result of `kernel_pull` for a kernel that ran a study."""


def kernel_build(
    out: StrPath,
    preset: str | None = None,
    *,
    recipe: StrPath | Recipe | None = None,
    study: StrPath | None = None,
    settings: Mapping[str, Any] | None = None,
    minutes: float | None = None,
    notebook: bool = False,
    workspace: StrPath = ".",
) -> KernelBuildResult:
    """Write a kernel and its metadata. One that is built in a practice workspace is for Digit Recognizer.

    Args:
        out: The output directory. An unmodified earlier build in it is replaced.
        preset: The preset to train.
        recipe: A recipe or its file, instead of `preset`.
        study: A study file or name to run, instead of a training.
        settings: Changed values by recipe key.
        minutes: The time budget. A study's default is 60.
        notebook: Whether to write a notebook instead of a script.
        workspace: The workspace directory, which gives the competition.
    """
    opened_workspace = Workspace(workspace)
    output_directory = Path(out).expanduser()
    check_not_stored(output_directory, opened_workspace)
    if output_directory.is_file():
        raise DigitsError(f"--out takes a directory, but {output_directory} is a file.")
    is_practice = opened_workspace.competition == PRACTICE_COMPETITION
    competition = DIGIT_RECOGNIZER if is_practice else opened_workspace.competition
    if study is None:
        recipe_or_path = recipe if isinstance(recipe, Recipe) else to_optional_path(recipe)
        options = TrainingOptions(preset, recipe_or_path, settings or {}, minutes=minutes)
        spec = create_training_spec(competition, options)
    elif preset or recipe or settings:
        raise DigitsError("A study names its own base recipe, so --study goes with no --preset, --recipe or --set.")
    else:
        from kaggle_digits.kernels import studies  # Only a study needs Optuna.

        spec = studies.create_study_spec(opened_workspace, competition, study, minutes)
    code_path = write_kernel(spec, output_directory, notebook=notebook)
    return KernelBuildResult(
        script=str(code_path.absolute()), bytes=code_path.stat().st_size, competition=competition, practice=is_practice
    )


def kernel_push(folder: StrPath, *, workspace: StrPath = ".") -> KernelSummary:
    """Start a built kernel on Kaggle. `kernel_status` and `kernel_pull` then default to this version of it.

    Args:
        folder: The directory that `kernel_build` wrote.
        workspace: The workspace directory.
    """
    return KernelClient(Workspace(workspace)).push_kernel(Path(folder).expanduser()).summarize()


def kernel_status(kernel: str | None = None, *, workspace: StrPath = ".") -> KernelStatusResult:
    """Return a kernel's status on Kaggle.

    Args:
        kernel: USER/SLUG or USER/SLUG/VERSION. By default, the last one that the workspace pushed.
        workspace: The workspace directory.
    """
    client = KernelClient(Workspace(workspace))
    kernel_ref = client.resolve_kernel(kernel)
    status, reason = client.get_status(kernel_ref)
    return KernelStatusResult(**kernel_ref.summarize(), status=status, reason=reason)


def kernel_pull(
    kernel: str | None = None,
    *,
    wait: bool = False,
    source: StrPath | None = None,
    name: str | None = None,
    workspace: StrPath = ".",
    progress: Progress | None = None,
) -> PulledRun | PulledStudy:
    """Import a kernel's run or study into the workspace.

    Args:
        kernel: USER/SLUG or USER/SLUG/VERSION. By default, the last one that the workspace pushed.
        wait: Whether to wait until the kernel has ended.
        source: A local `results.zip` or its directory, instead of a kernel on Kaggle.
        name: The name of the run or study in the workspace.
        workspace: The workspace directory.
        progress: Receives the kernel's status while waiting. By default it goes to standard error.
    """
    opened_workspace = Workspace(workspace)
    if source is None:
        return _pull_from_kaggle(opened_workspace, kernel, name, progress or Progress(), wait=wait)
    if kernel or wait:
        raise DigitsError("--from takes results that are on this machine, so it goes with no KERNEL and no --wait.")
    return _pull_from_path(opened_workspace, Path(source).expanduser(), name)


def _pull_from_kaggle(
    workspace: Workspace, kernel: str | None, name: str | None, progress: Progress, *, wait: bool
) -> PulledRun | PulledStudy:
    client = KernelClient(workspace)
    kernel_ref = client.resolve_kernel(kernel)
    with create_staging_directory(workspace.runs_directory) as staging_directory:
        archive_path = staging_directory / RESULTS_FILE
        if wait:
            log = client.wait_for_results(kernel_ref, archive_path, progress)
        else:
            log = client.download_results(kernel_ref, archive_path)
        extract_archive(archive_path, staging_directory)
        imported = import_results(workspace, Workspace(staging_directory), name, log)
    return _add_origin(imported, PullOrigin(**kernel_ref.summarize()))


def _pull_from_path(workspace: Workspace, path: Path, name: str | None) -> PulledRun | PulledStudy:
    archive_path = path / RESULTS_FILE if path.is_dir() else path
    if not archive_path.is_file():
        raise DigitsError(f"{archive_path} does not exist. A kernel writes {RESULTS_FILE} when it has finished.")
    with create_staging_directory(workspace.runs_directory) as staging_directory:
        extract_archive(archive_path, staging_directory)
        imported = import_results(workspace, Workspace(staging_directory), name, log="")
    return _add_origin(imported, PullOrigin(kernel=None, version=None, url=None))


def _add_origin(imported: ImportedRun | ImportedStudy, origin: PullOrigin) -> PulledRun | PulledStudy:
    if imported["study"] is None:
        return PulledRun(**origin, **imported)
    return PulledStudy(**origin, **imported)
