import numpy as np
import pytest

from kaggle_digits import DigitsError
from kaggle_digits.inference.orientation_check import OrientationProbe, check_orientation, choose_probe_indices

LABELS = np.arange(100) % 10


def create_probabilities(labels, confidence):
    return np.where(np.eye(10, dtype=bool)[labels], confidence, (1 - confidence) / 9)


def create_probe(labels, confidence, transposed_labels, transposed_confidence):
    return OrientationProbe(
        np.arange(len(labels)),
        create_probabilities(labels, confidence),
        create_probabilities(transposed_labels, transposed_confidence),
    )


@pytest.mark.parametrize(("confidence", "transposed_confidence"), [(0.5, 0.9), (0.95, 0.999)])
def test_far_higher_confidence_is_rejected_at_any_level(confidence, transposed_confidence):
    with pytest.raises(DigitsError, match="mean confidence on 100"):
        check_orientation(create_probe(LABELS, confidence, LABELS, transposed_confidence), None)


def test_labels_overrule_confidence():
    wrong_labels = np.roll(LABELS, 1)
    check_orientation(create_probe(LABELS, 0.5, wrong_labels, 0.99), LABELS)
    with pytest.raises(DigitsError, match=r"accuracy on 100 of them is 0\.00, but 1\.00"):
        check_orientation(create_probe(wrong_labels, 0.99, LABELS, 0.5), LABELS)


def test_small_gain_and_gain_in_one_class_are_accepted():
    check_orientation(create_probe(LABELS, 0.7, LABELS, 0.8), None)
    check_orientation(create_probe(LABELS, 0.5, np.full(100, 2), 0.99), None)


def test_probe_is_bounded_and_needs_a_set(digits):
    assert len(choose_probe_indices(digits)) == 128
    assert len(choose_probe_indices(digits.select(slice(19)))) == 0
