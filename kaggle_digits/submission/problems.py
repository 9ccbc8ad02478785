"""The problems that validation finds in a submission file, and the rows that they refer to."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import compress

MAX_SHOWN_LINE_COUNT = 10
MAX_EXAMPLE_LENGTH = 60


@dataclass(frozen=True)
class Rows:
    """Rows of a submission file, as parallel sequences. `cells` is empty until the rows are split."""

    line_numbers: Sequence[int]
    texts: Sequence[str]
    cells: Sequence[tuple[str, ...]] = ()

    def __len__(self) -> int:
        return len(self.line_numbers)

    def __getitem__(self, indices: slice) -> "Rows":
        return Rows(self.line_numbers[indices], self.texts[indices], self.cells[indices])

    def get_example(self, index: int = 0) -> str:
        """Return the start of the row at `index`, for a message."""
        return self.texts[index][:MAX_EXAMPLE_LENGTH]


@dataclass(frozen=True)
class Problem:
    """One kind of problem in a file. The field names are the JSON keys of `validate`'s details.

    Attributes:
        message: What is wrong.
        fixable: Whether the intended content is unambiguous.
        lines: The numbers of the affected lines. Empty if the problem concerns the whole file.
        example: The start of the first affected line.
    """

    message: str
    fixable: bool
    lines: list[int] = field(default_factory=list)
    example: str | None = None

    def __str__(self) -> str:
        if not self.lines:
            return self.message
        line_list = ", ".join(map(str, self.lines[:MAX_SHOWN_LINE_COUNT]))
        if len(self.lines) > MAX_SHOWN_LINE_COUNT:
            line_list += f" ... {self.lines[-1]} ({len(self.lines):,} lines)"
        noun = "Line" if len(self.lines) == 1 else "Lines"
        return f"{noun} {line_list}: {self.message} Example: {self.example!r}"


@dataclass
class ProblemCollector:
    problems: list[Problem] = field(default_factory=list)

    def add_for_file(self, message: str) -> None:
        """Add an unfixable problem with `message` that refers to no line."""
        self.problems.append(Problem(message, fixable=False))

    def add_for_rows(self, rows: Rows, message: str, *, fixable: bool, mask: Iterable[bool] | None = None) -> None:
        """Add one problem for the affected rows, if there are any.

        Args:
            rows: The rows that were checked.
            message: What is wrong.
            fixable: Whether the intended content is unambiguous.
            mask: True for each affected row. By default, all `rows` are affected.
        """
        indices: Sequence[int] = range(len(rows))
        if mask is not None:
            indices = list(compress(indices, mask))
        if indices:
            line_numbers = [rows.line_numbers[index] for index in indices]
            self.problems.append(Problem(message, fixable, line_numbers, rows.get_example(indices[0])))
