"""Kaggle kernels: `builder` writes one, `client` pushes it, `entry_point` runs in it, `result_import` imports it."""

SUBMISSION_FILE = "submission.csv"  # This file and the next are a kernel's only output.
RESULTS_FILE = "results.zip"
METADATA_FILE = "kernel-metadata.json"
TRIALS_FILE = "trials.db"  # A study's existing trials, beside the package that a kernel embeds.
MAX_SOURCE_BYTES = 1_000_000  # Kaggle's limit.
