"""Team names in a practice competition. The workspace's own team is shown as `me`, and stored as None."""

import unicodedata

from kaggle_digits.errors import DigitsError

OWN_TEAM_NAME = "me"
MAX_TEAM_NAME_LENGTH = 80
MAX_QUOTED_NAME_LENGTH = 100


def parse_team_name(name: str) -> str | None:
    """Return the stored form of a `name` that the user typed, with its whitespace and accents normalized.

    Raises:
        DigitsError: If `name` is empty, too long or not printable.
    """
    name = unicodedata.normalize("NFC", " ".join(name.split()))
    if not 0 < len(name) <= MAX_TEAM_NAME_LENGTH or not name.isprintable():
        raise DigitsError(
            f"--team takes 1 to {MAX_TEAM_NAME_LENGTH} printable characters, but got {name[:MAX_QUOTED_NAME_LENGTH]!r}."
        )
    return encode_team_name(name)


def encode_team_name(name: str) -> str | None:
    """Return the stored form of a `name` as it is shown."""
    return None if name == OWN_TEAM_NAME else name


def format_team_name(team: str | None) -> str:
    """Return the name to show for a stored `team`."""
    return team or OWN_TEAM_NAME
