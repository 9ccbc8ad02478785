"""The keys that `kernel pull` returns for an imported run or study."""

from typing import TypedDict

from kaggle_digits.store.run import RunSummary


class ImportedRun(RunSummary):
    study: None
    new: bool  # False if an earlier pull imported the run.


class ImportedStudy(TypedDict):
    run: None
    study: str
    database: str
    trials: int  # The study's total after the import.
    added: int
    new: bool  # Whether a trial was added.
