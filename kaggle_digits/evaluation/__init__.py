"""Numbers that describe a run: scores, comparisons, label errors and robustness."""
