"""Validate and score submission files against a practice competition's solution."""

from dataclasses import dataclass
from itertools import compress
from operator import eq

from kaggle_digits.data.io.file_source import FileSource
from kaggle_digits.store.schemas.practice import SolutionRecord
from kaggle_digits.submission.template import SubmissionTemplate
from kaggle_digits.submission.validation import ValidationResult, validate_submission

SCORE_DECIMALS = 5  # As on Kaggle.


@dataclass(frozen=True)
class Scores:
    public: float
    private: float


class Scorer:
    """Scores any number of files against one `solution`."""

    def __init__(self, solution: SolutionRecord) -> None:
        self._solution = solution
        self._template = SubmissionTemplate(tuple(solution.labels))
        private_ids = set(solution.private)
        self._private_mask = [image_id in private_ids for image_id in solution.labels]

    def validate_file(self, source: FileSource) -> ValidationResult:
        """Return the problems of the submission file `source`, and its labels in the solution's order."""
        return validate_submission(source, self._template, self._solution.classes)

    def compute_scores(self, labels: list[str]) -> Scores:
        """Return the accuracy of `labels`, which are in the solution's order, on each half of the test set."""
        correct_mask = list(map(eq, labels, self._solution.labels.values()))
        private_count = len(self._solution.private)
        private_correct_count = sum(compress(correct_mask, self._private_mask))
        public_count = len(correct_mask) - private_count
        public_correct_count = sum(correct_mask) - private_correct_count

        public_score = round(public_correct_count / public_count, SCORE_DECIMALS)
        if private_count == 0:
            return Scores(public=public_score, private=public_score)
        return Scores(public=public_score, private=round(private_correct_count / private_count, SCORE_DECIMALS))
