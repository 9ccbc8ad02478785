"""Detect the delimiter of a CSV file."""

from collections.abc import Sequence

# In order of precedence. The comma is last, because it is the decimal mark in many files that use another delimiter.
DELIMITERS = ";\t|,"


def detect_delimiter(lines: Sequence[str], *, candidates: str = DELIMITERS, min_count: int = 1) -> str | None:
    """Return the candidate that delimits the most lines, or None if none delimits any.

    Args:
        lines: A sample of the file's lines.
        candidates: The possible delimiters. The earlier one wins a tie.
        min_count: How many times a candidate must occur in a line to delimit it.
    """
    line_counts = {candidate: sum(line.count(candidate) >= min_count for line in lines) for candidate in candidates}
    delimiter = max(candidates, key=line_counts.__getitem__)
    return delimiter if line_counts[delimiter] else None
