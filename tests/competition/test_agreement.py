"""`submit` stops at a file whose labels belong to other ids, and at no other."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

import kaggle_digits as kd
from kaggle_digits.store.run import Run
from kaggle_digits.submission.template import SubmissionTemplate, read_labels
from tests.support.practice import write_entry
from tests.support.run_records import update_run_record
from tests.support.training import train_tiny_run


@pytest.fixture
def correct_path(trained_workspace, tmp_path):
    return write_entry(trained_workspace, tmp_path / "correct.csv")


@pytest.fixture
def misaligned_path(correct_path, tmp_path):
    """The true labels, in the text order of their ids."""
    ids = tuple(str(number) for number in range(1, 201))
    labels = [label for _, label in sorted(zip(ids, read_labels(correct_path.read_text()), strict=True))]
    path = tmp_path / "misaligned.csv"
    path.write_text(SubmissionTemplate(ids).render(labels))
    return path


def replace_test_probabilities(run_directory, probabilities):
    replace(Run(run_directory).arrays, test_probabilities=probabilities).write(run_directory / "arrays.npz")


def test_misaligned_labels_are_sent_only_with_force(trained_workspace, misaligned_path, cli_runner):
    for dry_run in (True, False):
        with pytest.raises(kd.DigitsError, match=r"other ids.*--force"):
            kd.submit(misaligned_path, dry_run=dry_run, workspace=trained_workspace)
    assert kd.scores(workspace=trained_workspace) == []
    assert cli_runner("submit", misaligned_path, "--force", "--workspace", trained_workspace, "--json").json["sent"]


def test_a_run_without_a_validation_set_detects_misaligned_labels(trained_workspace, correct_path, misaligned_path):
    for name in ("two", "weak"):
        shutil.rmtree(trained_workspace / "runs" / name)
    run_directory = trained_workspace / "runs/one"
    replace_test_probabilities(run_directory, np.eye(10)[list(map(int, read_labels(correct_path.read_text())))])
    update_run_record(run_directory, validation_accuracy=None)
    with pytest.raises(kd.DigitsError, match="other ids"):
        kd.submit(misaligned_path, workspace=trained_workspace)


def test_a_bad_run_with_the_best_validation_accuracy_blocks_nothing(trained_workspace, correct_path):
    run_directory = trained_workspace / "runs/two"
    replace_test_probabilities(run_directory, Run(run_directory).arrays.test_probabilities[::-1])
    update_run_record(run_directory, validation_accuracy=1.0)
    for target in ("one", "weak", correct_path):
        assert kd.submit(target, workspace=trained_workspace)["sent"]


@pytest.mark.parametrize("validation_accuracy", [0.1, 0.99])
def test_a_useless_run_does_not_block_a_correct_file(trained_workspace, correct_path, validation_accuracy):
    for name in ("one", "two"):
        shutil.rmtree(trained_workspace / "runs" / name)
    replace_test_probabilities(trained_workspace / "runs/weak", np.eye(10)[np.arange(200) % 2])
    update_run_record(trained_workspace / "runs/weak", validation_accuracy=validation_accuracy)
    assert kd.submit(correct_path, workspace=trained_workspace)["public_score"] == 1


def test_force_does_not_override_the_leak_check(practice_workspace, tmp_path):
    train_tiny_run(tmp_path / "other", "leaky", {"epochs": 0.1}, data=practice_workspace / "digits.csv")
    with pytest.raises(kd.DigitsError, match="leak"):
        kd.submit(tmp_path / "other/runs/leaky", force=True, workspace=practice_workspace)
