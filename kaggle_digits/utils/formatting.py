"""Text for messages."""

from collections.abc import Sequence


def format_truncated_list(items: Sequence[object], max_count: int = 5) -> str:
    """Return the first `max_count` items, separated by commas, and the number of the others."""
    text = ", ".join(map(str, items[:max_count]))
    if len(items) > max_count:
        text += f" and {len(items) - max_count:,} more"
    return text


def format_size(shape: Sequence[int]) -> str:
    """Return an image's height and width, such as `28x28`."""
    return "x".join(map(str, shape[:2]))


def format_duration(seconds: float) -> str:
    minutes, remaining_seconds = divmod(round(seconds), 60)
    return f"{minutes} min {remaining_seconds:02} s" if minutes else f"{remaining_seconds} s"
