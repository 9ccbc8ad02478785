"""The schema of a run's `signatures.npz`: what the leak check needs when a test set arrives after the training."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from kaggle_digits.data.leakage.signatures import Signatures
from kaggle_digits.utils import files

SIGNATURES_FILE = "signatures.npz"


@dataclass(frozen=True, eq=False)
class RunSignatures:
    """The content of `signatures.npz`, in the order of `arrays.npz`. Releases 0.1.0 and 0.2.0 did not write it."""

    signatures: Signatures
    buckets: np.ndarray

    @classmethod
    def read(cls, path: Path) -> Self:
        arrays = files.read_arrays(path)
        try:
            return cls(Signatures(arrays["ink"], arrays["is_binary"], arrays.get("frame")), arrays["buckets"])
        except KeyError:
            raise files.CorruptFileError(path) from None

    def write(self, path: Path) -> None:
        signatures = self.signatures
        files.write_arrays(
            path, ink=signatures.ink, is_binary=signatures.is_binary, frame=signatures.frame, buckets=self.buckets
        )
