"""A run's training history, as curves over epochs."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kaggle_digits.store.run import Run
from kaggle_digits.store.schemas.run import HistoryPoint


@dataclass(frozen=True)
class MetricCurves:
    """One metric of one network. Each array has a row (epoch, value) for each recorded point, and may be empty."""

    training: np.ndarray
    validation: np.ndarray


@dataclass(frozen=True)
class NetworkHistory:
    loss: MetricCurves
    accuracy: MetricCurves


def get_network_histories(run: Run) -> list[NetworkHistory]:
    """Return the history of each network that `run` trained. An ensemble trained none."""
    recipe = run.recipe
    if recipe is None:
        return []
    points_by_network: defaultdict[int, list[HistoryPoint]] = defaultdict(list)
    for point in run.record.history:
        points_by_network[point.network].append(point)

    images_per_epoch = len(run.arrays.labels) - len(run.arrays.validation_indices) / recipe.folds
    histories = []
    for points in points_by_network.values():
        # Release 0.1.0 stored only the step.
        epochs = [
            point.step * recipe.batch_size / images_per_epoch if point.epoch is None else point.epoch
            for point in points
        ]
        loss = MetricCurves(
            training=_build_curve(epochs, [point.loss for point in points]),
            validation=_build_curve(epochs, [point.validation_loss for point in points]),
        )
        accuracy = MetricCurves(
            training=_build_curve(epochs, [point.accuracy for point in points]),
            validation=_build_curve(epochs, [point.validation_accuracy for point in points]),
        )
        histories.append(NetworkHistory(loss, accuracy))
    return histories


def collect_histories(run: Run, name: str) -> dict[str, list[NetworkHistory]]:
    """Return the network histories of a trained run, or of each trained run in an ensemble, by the run's name.

    Args:
        run: A trained run or an ensemble.
        name: The key for `run` if it is a trained one.
    """
    if run.recipe is not None:
        return {name: get_network_histories(run)}
    histories: dict[str, list[NetworkHistory]] = {}
    for part, copied_run in zip(run.record.parts, run.parts, strict=True):
        histories |= collect_histories(copied_run, part.run)
    return histories


def _build_curve(epochs: Sequence[float], values: Sequence[float | None]) -> np.ndarray:
    return np.array([(epoch, value) for epoch, value in zip(epochs, values, strict=True) if value is not None])
