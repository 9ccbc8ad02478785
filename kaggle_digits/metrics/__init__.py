"""Metrics, calibration and significance tests, as functions of arrays."""
