"""The schema of `members/NN.npz` in a run, format 1: one member's predictions."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from kaggle_digits.utils import files


@dataclass(frozen=True, eq=False)
class MemberArrays:
    validation_indices: np.ndarray  # Into the training dataset.
    validation_probabilities: np.ndarray  # Shape (len(validation_indices), class_count).
    test_probabilities: np.ndarray | None
    temperature: float | None = None  # Already applied to the probabilities. None up to release 0.2.0, which had none.

    @classmethod
    def read(cls, path: Path, *, has_test_set: bool) -> Self:
        """Return the content of `path`, which must hold the test probabilities if `has_test_set`."""
        arrays = files.read_arrays(path)
        temperature = float(arrays["temperature"]) if "temperature" in arrays else None
        try:
            return cls(arrays["rows"], arrays["validation"], arrays["test"] if has_test_set else None, temperature)
        except KeyError:
            raise files.CorruptFileError(path) from None

    def write(self, path: Path) -> None:
        files.write_arrays(
            path,
            rows=self.validation_indices,
            validation=self.validation_probabilities,
            test=self.test_probabilities,
            temperature=self.temperature,
        )
