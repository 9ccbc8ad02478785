"""The exception that users are meant to see."""

from collections.abc import Mapping


class DigitsError(Exception):
    """A rejected input or a failure.

    Args:
        message: The cause and, where it is known, the next step.
        details: Further keys for the command's JSON output.
    """

    def __init__(self, message: str, details: Mapping[str, object] | None = None) -> None:
        super().__init__(message)
        self.details = details or {}
