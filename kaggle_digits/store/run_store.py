"""The `runs/` directory: finding runs, reserving a name, and publishing a finished run."""

import re
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from kaggle_digits.errors import DigitsError
from kaggle_digits.store.run import ARRAYS_FILE, OUTPUT_DIRECTORY, RECORD_FILE, SUBMISSION_FILE, Run, get_test_labels
from kaggle_digits.store.schemas.run import EnsembleDetails, RunArrays, RunDescription, RunRecord, TrainingDetails
from kaggle_digits.submission.template import SubmissionTemplate, hash_text, render_predictions
from kaggle_digits.utils import files

PARTIAL_DIRECTORY = ".partial"
CHECKPOINT_FILE = "checkpoint.npz"
JOB_FILE = "job.json"
RUN_NAME_PATTERN = re.compile(r"\w[\w.+=-]{0,79}")
MAX_SUGGESTED_RUNS = 10

ErrorCallback = Callable[[str], None]


def filter_readable_runs(runs: Iterable[Run], on_error: ErrorCallback | None = None) -> list[Run]:
    """Return the runs whose records can be read, and pass a message about each other one to `on_error`."""
    readable_runs = []
    for run in runs:
        try:
            run.record  # noqa: B018
            readable_runs.append(run)
        except (DigitsError, OSError) as error:
            if on_error:
                on_error(f"The run {run.name} is left out: {error}")
    return readable_runs


def list_runs(runs_directory: Path, on_error: ErrorCallback | None = None) -> list[Run]:
    """Return the finished runs that can be read, oldest first."""
    runs = filter_readable_runs((Run(path.parent) for path in runs_directory.glob(f"[!.]*/{RECORD_FILE}")), on_error)
    return sorted(runs, key=lambda run: (run.record.created, (run.directory / RECORD_FILE).stat().st_mtime))


def find_runs_by_output(runs_directory: Path, text: str) -> list[Run]:
    """Return the runs that made the prediction file with this `text`, whether or not they can be read."""
    paths = sorted(runs_directory.glob(f"[!.]*/{OUTPUT_DIRECTORY}/{hash_text(text)}"))
    return [Run(path.parent.parent) for path in paths]


def find_run(runs_directory: Path, name: str) -> Run:
    """Return the run that `name` names, in `runs_directory` or as a path."""
    for directory in (runs_directory / name, Path(name)):
        if name and (directory / RECORD_FILE).is_file():
            return Run(directory)
    if RUN_NAME_PATTERN.fullmatch(name) and (runs_directory / PARTIAL_DIRECTORY / name / JOB_FILE).exists():
        raise DigitsError(f"The run {name} is not finished. Continue it: kaggle-digits train --resume --name {name}")
    latest_names = ", ".join(run.name for run in list_runs(runs_directory)[-MAX_SUGGESTED_RUNS:])
    hint = f"The latest runs are {latest_names}." if latest_names else "Make one with `kaggle-digits train`."
    raise DigitsError(f"There is no run or file named {name!r}. {hint}")


def find_runs(runs_directory: Path, names: Sequence[str], purpose: str) -> list[Run]:
    """Return two or more distinct runs, in the order of `names`. `purpose` begins the error for fewer."""
    runs = [find_run(runs_directory, name) for name in names]
    runs_by_directory = {run.directory.resolve(): run for run in runs}
    if len(runs_by_directory) < 2:
        raise DigitsError(f"{purpose} takes two or more different runs. `kaggle-digits runs` lists them.")
    return list(runs_by_directory.values())


def resolve_run_name(runs_directory: Path, name: str | None, stem: str) -> str:
    """Return `name` if it is valid and unused. For None, return the next unused `stem`-N."""
    if name is None:
        # Listed in this order, a run that is being published is seen in at least one of the two directories.
        paths = [*runs_directory.glob(f"{PARTIAL_DIRECTORY}/*"), *runs_directory.glob("*")]
        matches = [re.fullmatch(rf"{re.escape(stem)}-(\d+)", path.name) for path in paths]
        last_number = max((int(match[1]) for match in matches if match), default=0)
        return f"{stem}-{last_number + 1}"
    if not RUN_NAME_PATTERN.fullmatch(name):
        raise DigitsError(f"--name takes up to 80 letters, digits and _ . + = -, and no path, but got {name!r}.")
    if (runs_directory / name).exists():
        raise DigitsError(
            f"There is already a run named {name}. Choose another --name, or delete {runs_directory / name}."
        )
    return name


@contextmanager
def reserve_run_directory(runs_directory: Path, name: str | None, stem: str, *, resume: bool = False) -> Iterator[Path]:
    """Yield a directory under runs/.partial that only this process uses. A failure keeps it if it has a checkpoint.

    Args:
        runs_directory: The workspace's `runs/`.
        name: The run's name, or None to generate one.
        stem: The start of a generated name.
        resume: Whether to keep the directory's content.
    """
    partial_root = runs_directory / PARTIAL_DIRECTORY
    with ExitStack() as run_lock:
        with files.acquire_lock(partial_root / ".names.lock", "Another kaggle-digits is naming a run. Try again."):
            name = resolve_run_name(runs_directory, name, stem)
            timeout_message = f"The run {name} is being made by another process right now."
            run_lock.enter_context(files.acquire_lock(partial_root / f".{name}.run.lock", timeout_message, 0))
            # Checked again, since the process that held the lock may just have published this name.
            directory = partial_root / resolve_run_name(runs_directory, name, stem)
            if (directory / CHECKPOINT_FILE).exists() and not resume:
                raise DigitsError(
                    f"The run {name} was interrupted. Resume it (kaggle-digits train --resume --name {name}), "
                    f"choose another --name, or delete {directory}."
                )
            if not resume:
                shutil.rmtree(directory, ignore_errors=True)
            with files.translate_write_errors(directory):
                directory.mkdir(exist_ok=True)
        try:
            with files.translate_write_errors(directory):
                yield directory
        except DigitsError:
            if not (directory / CHECKPOINT_FILE).exists():
                shutil.rmtree(directory, ignore_errors=True)
            raise


def publish_run(
    partial_directory: Path,
    description: RunDescription,
    details: TrainingDetails | EnsembleDetails,
    arrays: RunArrays,
    template: SubmissionTemplate | None,
) -> Run:
    """Write a run's record, arrays and submission, and move its directory into runs/ in one step.

    Args:
        partial_directory: The directory that `reserve_run_directory` gave.
        description: What was requested, and on which images.
        details: What the training or the ensemble produced.
        arrays: The run's probabilities.
        template: The form of the submission, if the test images are the competition's.
    """
    if arrays.test_probabilities is not None and arrays.test_ids is not None:
        text = render_predictions(arrays.test_ids, get_test_labels(arrays, description.classes), template)
        files.write_text(partial_directory / SUBMISSION_FILE, text)
        Run(partial_directory).record_output(text)
    arrays.write(partial_directory / ARRAYS_FILE)

    is_correct = arrays.validation_probabilities.argmax(axis=1) == arrays.validation_labels
    record = RunRecord(
        created=files.format_timestamp(),
        validation_accuracy=float(is_correct.mean()) if len(is_correct) else None,
        validation_count=len(is_correct),
        **description.model_dump(exclude_unset=True),
        **details.model_dump(exclude_unset=True),
    )
    record.write(partial_directory / RECORD_FILE)

    files.remove_temporary_files(partial_directory)
    directory = partial_directory.parent.parent / partial_directory.name
    if directory.exists():
        raise DigitsError(f"{directory} appeared while the run was being made. Move it away, and try again.")
    partial_directory.rename(directory)
    for file_name in (CHECKPOINT_FILE, JOB_FILE):
        (directory / file_name).unlink(missing_ok=True)
    return Run(directory)
