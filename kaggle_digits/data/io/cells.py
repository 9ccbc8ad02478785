"""Parse the text of a table cell."""

MAX_CELL_EXAMPLE_LENGTH = 20


def normalize_integer(cell: str) -> str | None:
    """Return `7` for a `cell` such as `07`, `7.0`, `7,0` or `7e0`, and None unless it is a non-negative integer."""
    try:
        number = float(cell.replace(",", "."))
    except ValueError:
        return None
    if not number.is_integer() or number < 0 or "_" in cell:
        return None
    # `float` loses the last digits of a long integer.
    return str(int(cell)) if cell.isdecimal() else str(int(number))


def normalize_signed_integer(cell: str) -> str | None:
    """Return the `normalize_integer` of `cell`, or `-1` for a negative integer such as `-1.0`."""
    if not cell.startswith("-"):
        return normalize_integer(cell)
    magnitude = normalize_integer(cell[1:])
    return magnitude if magnitude in (None, "0") else f"-{magnitude}"


def describe_invalid_cell(cell: str) -> str:
    """Return the predicate of an error message about `cell`."""
    return f"contains {cell[:MAX_CELL_EXAMPLE_LENGTH]!r}" if cell else "is blank"
