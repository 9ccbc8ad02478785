"""The schemas of the cache's entries. Each field is stored as an array under the field's name.

An entry is never migrated: one that does not match its schema is computed again. The schemas are not in
`store/schemas/` because `store` imports this package.
"""

from dataclasses import dataclass

import numpy as np

CACHE_VERSION = 6  # Part of every key. Increment it when a file would be read or preprocessed differently.


@dataclass(frozen=True, eq=False)
class ContentHashEntry:
    hash: np.ndarray  # A string scalar.


@dataclass(frozen=True, eq=False)
class PreprocessorEntry:
    """The preprocessor that was chosen for an image directory."""

    kind: np.ndarray  # A string scalar.
    shape: np.ndarray
    tone: np.ndarray | None = None  # The fields of `Tone`, as integers.


@dataclass(frozen=True, eq=False)
class PixelCsvEntry:
    """A parsed pixel CSV. `ImageDataset` describes the fields."""

    pixels: np.ndarray
    ids: np.ndarray
    classes: np.ndarray
    labels: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class PreprocessedTableEntry:
    """The preprocessed images of a pixel CSV or an IDX file. `ImageDataset` describes the fields."""

    pixels: np.ndarray
    problems: np.ndarray


@dataclass(frozen=True, eq=False)
class ImageFilesEntry:
    """The decoded and preprocessed files of an image directory. `ImageDataset` describes the fields."""

    pixels: np.ndarray
    source_fingerprints: np.ndarray
    source_sizes: np.ndarray
    problems: np.ndarray
