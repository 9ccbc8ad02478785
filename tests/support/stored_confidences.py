"""The confidences that `predict` must report for a run of an earlier release."""

from kaggle_digits.metrics.calibration import TEMPERATURE_PRIOR_WEIGHT, apply_temperature, fit_temperature
from kaggle_digits.store.run import Run


def get_stored_confidences(workspace, name):
    """Return the confidence of each stored test prediction, calibrated unless the run is an ensemble."""
    run = Run(workspace / "runs" / name)
    arrays = run.arrays
    if run.parts:
        return arrays.test_probabilities.max(axis=1)
    temperature = fit_temperature(arrays.validation_probabilities, arrays.validation_labels, TEMPERATURE_PRIOR_WEIGHT)
    return apply_temperature(arrays.test_probabilities, temperature).max(axis=1)
