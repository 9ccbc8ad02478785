"""Detect a submission whose labels belong to other ids, by comparing it with the predictions of reliable runs."""

from collections import Counter
from collections.abc import Sequence
from operator import eq

import numpy as np

from kaggle_digits.competition.staleness import SubmissionInputs
from kaggle_digits.store.run import Run

# Cohen's kappa is 1 for equal labels, and 0 for unrelated ones, whatever the number and the sizes of the classes.
MIN_RELIABLE_KAPPA = 0.5  # Between a run and the true labels.
MIN_RELATIVE_KAPPA = 0.45  # Between a file and a run, as a fraction of the kappa that the true labels would have.
MAX_CLASS_SHIFT = 0.3  # The total variation distance between a run's test predictions and its training labels.


def describe_disagreement(labels: list[str], runs: Sequence[Run], inputs: SubmissionInputs) -> str | None:
    """Return a message if there is a reliable run, and `labels` agree with none.

    Args:
        labels: A file's labels, in the template's order.
        runs: The workspace's runs, oldest first.
        inputs: The workspace's test images and template.
    """
    label_set = set(labels)
    if len(label_set) == 1:  # No order of the ids would change the file.
        return None
    message = None
    for run in reversed(runs):
        run_labels = inputs.get_labels(run)
        if run_labels is None or not label_set <= set(run.record.classes):
            continue
        expected_kappa = _estimate_test_kappa(run)
        if expected_kappa < MIN_RELIABLE_KAPPA:
            continue
        agreement = sum(map(eq, labels, run_labels)) / len(labels)
        if (
            _compute_kappa(agreement, _compute_chance_agreement(labels, run_labels))
            >= MIN_RELATIVE_KAPPA * expected_kappa
        ):
            return None
        message = message or (
            f"The file disagrees with the run {run.name} on {1 - agreement:.0%} of the rows, and agrees with no other "
            "reliable run. Its labels may belong to other ids, as happens when files are listed in text order."
        )
    return message


def _estimate_test_kappa(run: Run) -> float:
    """Return the expected kappa between the test predictions of `run` and the true labels.

    It is 0 if the predicted classes are distributed unlike the training labels: the validation accuracy then says
    nothing about the test images. Without a validation set, the mean confidence is the estimate of the accuracy.
    """
    probabilities = np.asarray(run.arrays.test_probabilities)
    class_count = len(run.record.classes)
    train_fractions = np.bincount(run.arrays.labels, minlength=class_count) / len(run.arrays.labels)
    test_fractions = np.bincount(probabilities.argmax(axis=1), minlength=class_count) / len(probabilities)
    if np.abs(train_fractions - test_fractions).sum() / 2 > MAX_CLASS_SHIFT:
        return 0
    accuracy = run.record.validation_accuracy
    if accuracy is None:
        accuracy = float(probabilities.max(axis=1).mean())
    return _compute_kappa(accuracy, float(train_fractions @ test_fractions))


def _compute_chance_agreement(labels: list[str], other_labels: list[str]) -> float:
    """Return the expected fraction of equal rows after shuffling one of the lists."""
    other_counts = Counter(other_labels)
    return sum(count * other_counts[label] for label, count in Counter(labels).items()) / len(labels) ** 2


def _compute_kappa(agreement: float, chance_agreement: float) -> float:
    return (agreement - chance_agreement) / (1 - chance_agreement) if chance_agreement < 1 else 0
