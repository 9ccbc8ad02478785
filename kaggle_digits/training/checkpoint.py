"""The progress of a run, which is saved so that training can continue after Ctrl-C or a kill."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from kaggle_digits.backend.lazy_modules import Tensor, ops
from kaggle_digits.config.recipe import Recipe
from kaggle_digits.store.run_store import CHECKPOINT_FILE
from kaggle_digits.store.schemas.checkpoint import (
    CheckpointFile,
    CheckpointHeader,
    LoopArrays,
    LoopRecord,
    NetworkRecord,
)
from kaggle_digits.store.schemas.run import DeviceRecord, HistoryPoint, MemberRecord
from kaggle_digits.training.loop import LoopState, TrainingLoop
from kaggle_digits.training.train_step import TrainState


@dataclass
class NetworkProgress:
    """What one network has done so far."""

    loop_state: LoopState | None = None  # None before its first call and after its last.
    members: list[MemberRecord] = field(default_factory=list)
    history: list[HistoryPoint] = field(default_factory=list)  # One point for each call.
    speeds: list[float | None] = field(default_factory=list)  # One for each call. None stands for the recipe's pace.

    @property
    def is_finished(self) -> bool:
        return bool(self.members) and self.loop_state is None

    def count_completed_steps(self, loop: TrainingLoop) -> float:
        """Return how many of the scheduled steps of `loop`, the network's own, are complete."""
        if state := self.loop_state:
            return loop.get_schedule_position(state)
        return loop.total_steps if self.members else 0


@dataclass
class Checkpoint:
    recipe: Recipe  # With the epochs and seeds that a time budget has set.
    device: DeviceRecord
    networks: list[NetworkProgress] = field(default_factory=list)  # In the order of their indices.
    budget_speed: float | None = None  # The latest speed that a time budget has set, which overrides the pace.
    train_flop: int = 0
    train_seconds: float = 0
    predict_seconds: float = 0
    previous_devices: list[DeviceRecord] = field(default_factory=list)

    @property
    def has_begun(self) -> bool:
        return any(network.history for network in self.networks)

    @property
    def members(self) -> list[MemberRecord]:
        return [member for network in self.networks for member in network.members]


def save_checkpoint(checkpoint: Checkpoint, run_directory: Path) -> None:
    """Write `checkpoint` to the checkpoint file of `run_directory`, atomically."""
    network_records = [
        NetworkRecord(
            loop=_create_loop_record(network.loop_state) if network.loop_state else None,
            members=network.members,
            history=network.history,
            speeds=network.speeds,
        )
        for network in checkpoint.networks
    ]
    header = CheckpointHeader(
        recipe=checkpoint.recipe,
        device=checkpoint.device,
        networks=network_records,
        budget_speed=checkpoint.budget_speed,
        train_flop=checkpoint.train_flop,
        train_seconds=checkpoint.train_seconds,
        predict_seconds=checkpoint.predict_seconds,
        previous_devices=checkpoint.previous_devices,
    )
    loop_arrays = {
        index: _create_loop_arrays(network.loop_state)
        for index, network in enumerate(checkpoint.networks)
        if network.loop_state
    }
    CheckpointFile(header, loop_arrays).write(run_directory / CHECKPOINT_FILE)


def load_checkpoint(run_directory: Path) -> Checkpoint | None:
    """Return the checkpoint in `run_directory`, or None if it has none."""
    path = run_directory / CHECKPOINT_FILE
    if not path.exists():
        return None
    checkpoint_file = CheckpointFile.read(path)
    header = checkpoint_file.header
    networks = [
        NetworkProgress(
            loop_state=_restore_loop_state(record.loop, checkpoint_file.loop_arrays[index]) if record.loop else None,
            members=record.members,
            history=record.history,
            speeds=record.speeds,
        )
        for index, record in enumerate(header.networks)
    ]
    return Checkpoint(
        recipe=header.recipe,
        device=header.device,
        networks=networks,
        budget_speed=header.budget_speed,
        train_flop=header.train_flop,
        train_seconds=header.train_seconds,
        predict_seconds=header.predict_seconds,
        previous_devices=header.previous_devices,
    )


def _create_loop_record(state: LoopState) -> LoopRecord:
    return LoopRecord(
        number=state.network_index,
        cycle=state.cycle_index,
        position=state.cycle_position,
        steps=state.step_count,
        averaged=state.averaged_count,
        least_loss=state.best_loss,
        stale_epochs=state.epochs_without_improvement,
    )


def _create_loop_arrays(state: LoopState) -> LoopArrays:
    return LoopArrays(
        example_difficulty=state.example_difficulty,
        pending_indices=state.pending_indices,
        weights=_copy_to_host(state.train_state.weights),
        buffers=_copy_to_host(state.train_state.buffers),
        optimizer_state=_copy_to_host(state.train_state.optimizer_state),
        averaged_weights=state.averaged_weights,
    )


def _restore_loop_state(record: LoopRecord, arrays: LoopArrays) -> LoopState:
    return LoopState(
        network_index=record.number,
        train_state=TrainState(arrays.weights, arrays.buffers, arrays.optimizer_state),
        example_difficulty=arrays.example_difficulty,
        pending_indices=arrays.pending_indices,
        cycle_index=record.cycle,
        cycle_position=record.position,
        step_count=record.steps,
        averaged_weights=arrays.averaged_weights,
        averaged_count=record.averaged,
        best_loss=record.least_loss,
        epochs_without_improvement=record.stale_epochs,
    )


def _copy_to_host(tensors: list[Tensor]) -> list[np.ndarray]:
    return [ops.convert_to_numpy(tensor) for tensor in tensors]
