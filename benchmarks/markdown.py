"""Markdown tables, in which the benchmarks print their results."""

from collections.abc import Sequence


def format_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Return a table with the column titles in `header` and one line for each of `rows`."""
    separator = ["---"] * len(header)
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [header, separator, *rows])
