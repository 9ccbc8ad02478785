"""Whether a file that a run made still fits the workspace's test images, their ids and the template."""

from dataclasses import dataclass
from functools import cached_property

from kaggle_digits.data.dataset import ImageDataset
from kaggle_digits.errors import DigitsError
from kaggle_digits.store.run import Run, hash_test_inputs
from kaggle_digits.submission.template import SubmissionTemplate, match_rows, read_labels_by_id


@dataclass(frozen=True)
class SubmissionInputs:
    """All that decides a submission, apart from the run."""

    test_dataset: ImageDataset
    template: SubmissionTemplate

    @cached_property
    def _image_indices(self) -> list[int]:
        return match_rows(self.test_dataset.ids, self.template)

    def get_labels(self, run: Run) -> list[str] | None:
        """Return the label that `run` gives each row of the template, or None if it has none for these images."""
        if run.record.test != self.test_dataset.digest:
            return None
        try:
            return [run.test_labels[index] for index in self._image_indices]
        except DigitsError:  # The run's arrays are corrupt, or the test images do not fit the template.
            return None

    def is_current_output(self, run: Run, labels: list[str]) -> bool:
        """Return whether `run` is known to give these `labels`, in the template's order, for these inputs."""
        recorded_hash = run.read_output_inputs(self.template.render(labels))
        return recorded_hash == hash_test_inputs(self.test_dataset) or self.get_labels(run) == labels

    def is_stale_output(self, run: Run, labels: list[str]) -> bool:
        """Return whether `run` gave these `labels`, in the template's order, for other images or other ids.

        A file that `predict` made from any source but a workspace's test set is neither current nor stale.
        """
        if self.is_current_output(run, labels):
            return False
        if run.read_output_inputs(self.template.render(labels)):
            return True
        submission_text = run.read_submission()
        if submission_text is None or not run.has_output(submission_text):
            return False
        return read_labels_by_id(submission_text) == dict(zip(self.template.ids, labels, strict=True))
