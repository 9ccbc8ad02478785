"""Approximate nearest neighbors of unit vectors, from a k-d tree whose leaves overlap."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

NEIGHBOR_COUNT = 8
PRINCIPAL_AXIS_COUNT = 16
AXIS_SAMPLE_SIZE = 1024  # The principal axes are estimated from this many references.
SPLIT_SAMPLE_SIZE = 128  # A node's split is chosen from this many references.
SPILL_FRACTION = 0.05  # The references within this quantile of a split go to both sides.
QUERY_BATCH_SIZE = 512


@dataclass(frozen=True, eq=False)
class Neighbors:
    """The nearest references of each query.

    Attributes:
        indices: The index of the nearest reference.
        distances: 1 minus the correlation, ascending, of shape (query_count, NEIGHBOR_COUNT). It is at most 1.
    """

    indices: np.ndarray
    distances: np.ndarray


class NeighborIndex:
    """Searches `references`, which are unit vectors of shape (reference_count, dimension).

    Args:
        references: The vectors to search.
        owners: The index that is reported for each reference. Several references may share one.
    """

    def __init__(self, references: np.ndarray, owners: np.ndarray) -> None:
        self._references = references
        self._owners = owners
        sample = _sample_rows(references, AXIS_SAMPLE_SIZE)
        sample = sample - sample.mean(axis=0)
        self._axes = np.ascontiguousarray(np.linalg.eigh(sample.T @ sample).eigenvectors[:, -PRINCIPAL_AXIS_COUNT:].T)
        self._coordinates = self._axes @ references.T

    def __len__(self) -> int:
        return len(self._references)

    def find_neighbors(self, queries: np.ndarray, leaf_size: int, excluded_owners: np.ndarray | None) -> Neighbors:
        """Return the neighbors of each query.

        Args:
            queries: Unit vectors of shape (query_count, dimension).
            leaf_size: The most references that a query is compared with. A larger one misses fewer neighbors.
            excluded_owners: For each query, an owner whose references are skipped.
        """
        indices = np.zeros(len(queries), int)
        correlations = np.zeros((len(queries), NEIGHBOR_COUNT), np.float32)
        leaves = self._split_node(
            self._axes @ queries.T, np.arange(len(queries)), np.arange(len(self._references)), leaf_size
        )
        for query_indices, reference_indices in leaves:
            references, owners = self._references[reference_indices], self._owners[reference_indices]
            count = min(NEIGHBOR_COUNT, len(references))
            for start in range(0, len(query_indices), QUERY_BATCH_SIZE):
                batch = query_indices[start : start + QUERY_BATCH_SIZE]
                scores = queries[batch] @ references.T
                if excluded_owners is not None:
                    scores[excluded_owners[batch, None] == owners] = 0
                indices[batch] = owners[scores.argmax(axis=1)]
                scores.partition(-count)
                correlations[batch, :count] = scores[:, -count:]
        return Neighbors(indices, np.sort(1 - correlations.clip(0, 1)))

    def _split_node(
        self, query_coordinates: np.ndarray, query_indices: np.ndarray, reference_indices: np.ndarray, leaf_size: int
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield the query indices and the reference indices of each leaf that has a query."""
        if not len(query_indices):
            return
        if len(reference_indices) <= leaf_size:
            yield query_indices, reference_indices
            return
        axis = self._coordinates[:, _sample_rows(reference_indices, SPLIT_SAMPLE_SIZE)].var(axis=1).argmax()
        values = self._coordinates[axis, reference_indices]
        order = values.argsort()
        child_size = int((0.5 + SPILL_FRACTION) * len(order))
        is_below = query_coordinates[axis, query_indices] < values[order[len(order) // 2]]
        for query_mask, child_order in ((is_below, order[:child_size]), (~is_below, order[-child_size:])):
            yield from self._split_node(
                query_coordinates, query_indices[query_mask], reference_indices[child_order], leaf_size
            )


def _sample_rows(array: np.ndarray, max_count: int) -> np.ndarray:
    return array[:: math.ceil(len(array) / max_count)]
