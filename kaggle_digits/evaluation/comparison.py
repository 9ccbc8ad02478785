"""Compare runs: a paired test on their shared validation images, their recipes, and their test predictions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypedDict

import numpy as np
from pydantic import ValidationError

from kaggle_digits.config.recipe import Recipe
from kaggle_digits.metrics.significance import SIGNIFICANCE_LEVEL, PairedTestResult, adjust_p_values, run_mcnemar_test
from kaggle_digits.store.run import Run

# Recipe values by their `--set` key. An ensemble has only MEMBERS_KEY.
Settings = dict[str, Any]
MEMBERS_KEY = "members"


class ComparisonRow(TypedDict):
    """One run, measured against the baseline. A value that does not apply is None."""

    run: str
    validation_accuracy: float | None
    validation_count: int
    baseline: str | None
    shared_count: int | None
    shared_accuracy: float | None
    difference: float | None
    wins: int | None
    losses: int | None
    p_value: float | None
    adjusted_p_value: float | None
    significant: bool | None
    same_data: bool
    recipe: Settings
    test_count: int | None
    test_disagreements: int | None


@dataclass(frozen=True)
class _ValidationPredictions:
    """A run's validation images. Classes are given by name, since runs may index them differently."""

    fingerprints: np.ndarray
    true_classes: np.ndarray
    predicted_classes: np.ndarray


def compare_runs(runs: Sequence[Run]) -> list[ComparisonRow]:
    """Return one row for each run.

    Args:
        runs: The runs to compare. The first is the baseline.
    """
    baseline = runs[0]
    paired_tests = [None, *(_run_paired_test(run, baseline) for run in runs[1:])]
    adjusted_p_values = iter(adjust_p_values([test.p_value for test in paired_tests if test]))
    differing_settings = _find_differing_settings(runs)

    rows = []
    for index, (run, test) in enumerate(zip(runs, paired_tests, strict=True)):
        is_baseline = index == 0
        adjusted_p_value = next(adjusted_p_values) if test else None
        test_probabilities = run.arrays.test_probabilities
        row = ComparisonRow(
            run=run.name,
            validation_accuracy=run.record.validation_accuracy,
            validation_count=run.record.validation_count,
            baseline=None if is_baseline else baseline.name,
            shared_count=test.image_count if test else None,
            shared_accuracy=test.accuracy if test else None,
            difference=test.accuracy_difference if test else None,
            wins=test.win_count if test else None,
            losses=test.loss_count if test else None,
            p_value=test.p_value if test else None,
            adjusted_p_value=adjusted_p_value,
            significant=None if adjusted_p_value is None else adjusted_p_value < SIGNIFICANCE_LEVEL,
            same_data=run.record.data == baseline.record.data,
            recipe=differing_settings[index],
            test_count=None if test_probabilities is None else len(test_probabilities),
            test_disagreements=None if is_baseline else _count_test_disagreements(run, baseline),
        )
        rows.append(row)
    return rows


def _run_paired_test(run: Run, baseline: Run) -> PairedTestResult | None:
    """Test on the validation images that both runs have, if any. They match by fingerprint; duplicates count once."""
    predictions = _get_validation_predictions(run)
    baseline_predictions = _get_validation_predictions(baseline)
    _, indices, baseline_indices = np.intersect1d(
        predictions.fingerprints, baseline_predictions.fingerprints, return_indices=True
    )
    true_classes = predictions.true_classes[indices]
    has_same_label = true_classes == baseline_predictions.true_classes[baseline_indices]
    if not has_same_label.any():
        return None
    is_correct = predictions.predicted_classes[indices] == true_classes
    is_baseline_correct = baseline_predictions.predicted_classes[baseline_indices] == true_classes
    return run_mcnemar_test(is_correct[has_same_label], is_baseline_correct[has_same_label])


def _get_validation_predictions(run: Run) -> _ValidationPredictions:
    arrays = run.arrays
    return _ValidationPredictions(
        fingerprints=arrays.fingerprints[arrays.validation_indices],
        true_classes=np.array(run.record.classes)[arrays.validation_labels],
        predicted_classes=get_predicted_classes(run, arrays.validation_probabilities),
    )


def get_predicted_classes(run: Run, probabilities: np.ndarray) -> np.ndarray:
    """Return the name of each image's most probable class.

    Args:
        run: The run that made the predictions.
        probabilities: Shape (image_count, class_count).
    """
    return np.asarray(np.array(run.record.classes)[probabilities.argmax(axis=1)])


def _count_test_disagreements(run: Run, baseline: Run) -> int | None:
    """Count the test images that the runs label differently. Return None unless they predicted the same images."""
    probabilities = run.arrays.test_probabilities
    baseline_probabilities = baseline.arrays.test_probabilities
    if probabilities is None or baseline_probabilities is None or run.record.test != baseline.record.test:
        return None
    is_different = get_predicted_classes(run, probabilities) != get_predicted_classes(baseline, baseline_probabilities)
    return int(is_different.sum())


def _find_differing_settings(runs: Sequence[Run]) -> list[Settings]:
    """Return each run's values of the keys in which the runs differ."""
    all_settings = [_get_settings(run) for run in runs]
    trained_settings = [settings for settings in all_settings if MEMBERS_KEY not in settings]

    def has_different_values(key: str) -> bool:
        return any(settings.get(key) != trained_settings[0].get(key) for settings in trained_settings)

    keys = dict.fromkeys(key for settings in all_settings for key in settings)
    differing_keys = [key for key in keys if key == MEMBERS_KEY or has_different_values(key)]
    return [{key: settings.get(key) for key in differing_keys} for settings in all_settings]


def _get_settings(run: Run) -> Settings:
    if run.stored_recipe is None:
        return {MEMBERS_KEY: [part.run for part in run.record.parts]}
    try:
        # Validation gives an older recipe the defaults of the keys that it lacks.
        recipe = Recipe.model_validate(run.stored_recipe)
    except ValidationError:
        return run.stored_recipe
    return {key: value for key, value, _ in recipe.describe_keys()}
