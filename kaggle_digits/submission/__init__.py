"""The format of a submission file, and its validation."""
