"""Collect what the devices of a run produce in its checkpoint, and save that from time to time."""

import threading
import time
from pathlib import Path
from typing import NamedTuple

from kaggle_digits.store.schemas.run import HistoryPoint, MemberRecord
from kaggle_digits.training.checkpoint import Checkpoint, save_checkpoint
from kaggle_digits.training.loop import LoopState

CHECKPOINT_INTERVAL_SECONDS = 15


class CallResult(NamedTuple):
    """What one call of the train step adds to a run."""

    history_point: HistoryPoint
    speed: float
    flop: int
    member: MemberRecord | None
    loop_state: LoopState | None  # None if the network is finished.


class RunRecorder:
    """Any thread may record. A call is recorded whole, so that a checkpoint is consistent for every network.

    Each second of wall-clock time is counted once, however many devices work in it.

    Args:
        checkpoint: Is updated in place.
        run_directory: Receives the checkpoint file.
    """

    def __init__(self, checkpoint: Checkpoint, run_directory: Path) -> None:
        self._checkpoint = checkpoint
        self._run_directory = run_directory
        self._last_measurement_time = self._last_checkpoint_time = time.monotonic()
        self._lock = threading.Lock()

    def record_train_time(self) -> None:
        """Count the time since the previous measurement as training."""
        with self._lock:
            self._checkpoint.train_seconds += self._measure_elapsed_seconds()

    def record_predict_time(self) -> None:
        """Count the time since the previous measurement as prediction."""
        with self._lock:
            self._checkpoint.predict_seconds += self._measure_elapsed_seconds()

    def record_call(self, network_index: int, result: CallResult) -> None:
        """Add `result` to the checkpoint, and save that if it has a new member or the previous one is old."""
        state = result.loop_state.copy() if result.loop_state else None
        with self._lock:
            network = self._checkpoint.networks[network_index]
            network.history.append(result.history_point)
            network.speeds.append(result.speed)
            self._checkpoint.train_flop += result.flop
            if result.member:
                network.members.append(result.member)
            network.loop_state = state  # Last, or a `Pacer` could take a finished network for one that has not begun.
            if result.member or time.monotonic() - self._last_checkpoint_time > CHECKPOINT_INTERVAL_SECONDS:
                save_checkpoint(self._checkpoint, self._run_directory)
                self._last_checkpoint_time = time.monotonic()

    def _measure_elapsed_seconds(self) -> float:
        previous_time = self._last_measurement_time
        self._last_measurement_time = time.monotonic()
        return self._last_measurement_time - previous_time
