"""The schema of one line of `submissions/ledger.jsonl`, format 1."""

import json
from typing import Any, Self

from pydantic import ValidationError

from kaggle_digits.errors import DigitsError
from kaggle_digits.store.schemas.base import StoredModel
from kaggle_digits.utils import files

FORMAT_VERSION = 1


class LedgerEntry(StoredModel):
    """One upload. Release 0.1.0 did not store `private_score`, `team` and `changed_rows`."""

    time: str
    run: str | None = None
    ref: int | None = None  # The competition's id of the submission.
    status: str = "pending"  # `pending`, `complete` or `error`.
    public_score: float | None = None
    private_score: float | None = None
    validation_accuracy: float | None = None
    message: str = ""
    error: str | None = None
    tag: str | None = None  # A prefix of `sha256` and a random suffix. It ends the description that is sent.
    committed: str | None = None  # When the request that creates the submission was sent.
    sha256: str | None = None
    file: str | None = None  # The path of the file's copy, relative to the ledger's directory.
    preset: str | None = None
    recipe: dict[str, Any] | None = None  # The run's `recipe.json` of any release, or an ensemble's `parts`.
    team: str | None = None  # In a practice competition, a team other than the workspace's own.
    changed_rows: int | None = None  # The number of labels that differed from the best earlier file.

    @property
    def is_unconfirmed(self) -> bool:
        """Whether the upload has started, and is not known to have arrived or to have failed."""
        return self.ref is None and self.status == "pending"

    @classmethod
    def parse_line(cls, line: str, origin: str) -> Self:
        """Return the entry that a line of the ledger holds.

        Args:
            line: One JSON object.
            origin: Names the line in error messages.

        Raises:
            DigitsError: If the line does not match the schema, or has a higher format version.
        """
        try:
            return cls.model_validate(files.parse_versioned_json(line, origin, FORMAT_VERSION))
        except ValidationError as error:
            key = error.errors()[0]["loc"][0]
            raise DigitsError(f"{origin} has no valid {key}. Repair it.") from None

    def format_line(self) -> str:
        """Return the entry as one line of JSON, with every key and the line ending."""
        return json.dumps({"format": FORMAT_VERSION, **self.model_dump()}, ensure_ascii=False) + "\n"
