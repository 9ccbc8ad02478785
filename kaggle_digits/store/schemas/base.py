"""Reading and writing a stored JSON object through its schema."""

from pathlib import Path
from typing import ClassVar, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from kaggle_digits.utils import files


class StoredModel(BaseModel):
    """A stored JSON object. Keys that this version does not know are kept."""

    model_config = ConfigDict(extra="allow", defer_build=True)


class StoredFile(StoredModel):
    """A JSON file with a `format` key."""

    format_version: ClassVar[int] = 1

    @classmethod
    def read(cls, path: Path) -> Self:
        """Return the content of `path`.

        Raises:
            DigitsError: If the file does not match the schema, or has a higher format version than `format_version`.
        """
        try:
            return cls.model_validate(files.read_json(path, cls.format_version))
        except ValidationError:
            raise files.CorruptFileError(path) from None

    def write(self, path: Path) -> None:
        """Write the fields that were set to `path`, atomically."""
        files.write_json(path, self.model_dump(mode="json", exclude_unset=True), self.format_version)
