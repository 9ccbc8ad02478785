"""The schema of `workspace.json`, format 1."""

from kaggle_digits.store.schemas.base import StoredFile


class WorkspaceSettings(StoredFile):
    competition: str
