"""The schemas of a workspace's `kernel.json`, format 1, and of a built kernel's `kernel-metadata.json`."""

import json

from kaggle_digits.store.schemas.base import StoredFile, StoredModel


class LastPush(StoredFile):
    """The content of `kernel.json`."""

    kernel: str  # USER/SLUG/VERSION


class KernelMetadata(StoredModel):
    """The content of `kernel-metadata.json`, whose format is the Kaggle client's. Users may edit it.

    The checksum depends on the order of the fields. The client also accepts a boolean as a string.
    """

    id: str  # SLUG or USER/SLUG
    title: str | None = None
    code_file: str
    language: str | None = None
    kernel_type: str | None = None
    is_private: bool | str | None = None
    enable_gpu: bool | str | None = None
    machine_shape: str | None = None
    enable_internet: bool | str | None = None
    competition_sources: list[str]
    kaggle_digits_built: str | None = None  # The checksum of the other fields and the code, as they were built.

    def to_json(self) -> str:
        """Return the text of the file, with the fields that were set."""
        return json.dumps(self.model_dump(exclude_unset=True), indent=2) + "\n"
