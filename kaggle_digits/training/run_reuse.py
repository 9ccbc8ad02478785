"""Whether a finished run gives the result that a new training would."""

from kaggle_digits.config.recipe import Recipe
from kaggle_digits.data.dataset import ImageDataset
from kaggle_digits.errors import DigitsError
from kaggle_digits.store.run import Run
from kaggle_digits.submission.template import SubmissionTemplate, render_predictions


def can_reuse_run(
    run: Run, recipe: Recipe, test_dataset: ImageDataset | None, template: SubmissionTemplate | None
) -> bool:
    """Return whether `run`, whose hashes match a job with these inputs, has all that the job would produce.

    The hashes omit the recipe's default values, which a release may change, the test ids and the template.
    """
    try:
        is_fitted_to_budget = run.record.minutes is not None  # The stored recipe then has other epochs and seeds.
        if not is_fitted_to_budget and run.recipe != recipe:
            return False
        if not test_dataset:
            return True
        return run.read_submission() == render_predictions(test_dataset.ids, run.test_labels, template)
    except DigitsError:  # The run is corrupt, or its recipe is that of a later release.
        return False


def describe_reuse(run: Run) -> str:
    """Return the message that `run` is reused, with the version, backend, device and date of its training."""
    record = run.record
    program = f"kaggle-digits {record.versions.get('kaggle-digits', 'of an unknown version')}"
    devices = record.devices or ([record.device] if record.device else [])
    hardware = ", then ".join(f"{device.backend} on {device.name}" for device in devices) or "an unknown backend"
    date, _, _ = record.created.partition("T")
    return (
        f"Reusing the run {run.name}, which has this recipe and data. It was trained on {date} by {program}, with "
        f"{hardware}. For a new run, use `kaggle-digits train`."
    )
