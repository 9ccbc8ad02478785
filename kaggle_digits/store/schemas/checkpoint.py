"""The schema of `checkpoint.npz`, format 2: a JSON header, and the arrays of each network that is in training."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import Field, ValidationError

from kaggle_digits.store.schemas.base import StoredModel
from kaggle_digits.store.schemas.job import StoredRecipe
from kaggle_digits.store.schemas.run import DeviceRecord, HistoryPoint, MemberRecord
from kaggle_digits.utils import files

FORMAT_VERSION = 2


class LoopRecord(StoredModel):
    """The counters of a network that is in training. Release 0.1.0 had no early stopping."""

    number: int  # The network's index in the run.
    cycle: int
    position: float  # In scheduled steps from the start of the cycle.
    steps: int
    averaged: int  # How many sets of weights the running mean holds.
    least_loss: float | None = None
    stale_epochs: int = 0  # Epochs since `least_loss`.


class NetworkRecord(StoredModel):
    """What one network has done so far."""

    loop: LoopRecord | None  # None before its first call and after its last.
    members: list[MemberRecord]
    history: list[HistoryPoint]
    speeds: list[float | None]  # One for each call of the train step. None stands for the recipe's pace.


class CheckpointHeader(StoredModel):
    """The JSON object in the array `json`."""

    recipe: StoredRecipe  # With the epochs and seeds that a time budget has set.
    device: DeviceRecord
    networks: list[NetworkRecord]  # In the order of their indices. Those that have not begun may be missing at the end.
    budget_speed: float | None = None  # The latest speed that a time budget has set.
    train_flop: int
    train_seconds: float
    predict_seconds: float
    previous_devices: list[DeviceRecord] = Field(default_factory=list)


@dataclass(frozen=True, eq=False)
class LoopArrays:
    """The arrays of a network that is in training. A list is stored as `NAME.0`, `NAME.1` and so on."""

    example_difficulty: np.ndarray
    pending_indices: np.ndarray
    weights: list[np.ndarray]
    buffers: list[np.ndarray]
    optimizer_state: list[np.ndarray]
    averaged_weights: list[np.ndarray]

    @classmethod
    def from_named_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        return cls(
            example_difficulty=arrays["hardness"],
            pending_indices=arrays["queue"],
            weights=_collect_group(arrays, "weights"),
            buffers=_collect_group(arrays, "buffers"),
            optimizer_state=_collect_group(arrays, "slots"),
            averaged_weights=_collect_group(arrays, "mean"),
        )

    def to_named_arrays(self) -> dict[str, np.ndarray]:
        return {
            "hardness": self.example_difficulty,
            "queue": self.pending_indices,
            **_name_group(self.weights, "weights"),
            **_name_group(self.buffers, "buffers"),
            **_name_group(self.optimizer_state, "slots"),
            **_name_group(self.averaged_weights, "mean"),
        }


@dataclass(frozen=True, eq=False)
class CheckpointFile:
    """The content of `checkpoint.npz`. The name of each array of network 3 starts with `3/`."""

    header: CheckpointHeader
    loop_arrays: dict[int, LoopArrays]  # By network index, for each network that has a `loop`.

    @classmethod
    def read(cls, path: Path) -> Self:
        """Return the content of `path`.

        Raises:
            DigitsError: If the file does not match the schema, or has a higher format version.
        """
        arrays = files.read_arrays(path)
        try:
            header_text = arrays["json"].tobytes().decode(errors="replace")
            values = files.parse_versioned_json(header_text, path, FORMAT_VERSION)
            if "networks" not in values:
                values, arrays = _migrate_format_1(values, arrays)
            header = CheckpointHeader.model_validate(values)
            loop_arrays = {
                index: LoopArrays.from_named_arrays(_select_network_arrays(arrays, index))
                for index, network in enumerate(header.networks)
                if network.loop
            }
            return cls(header, loop_arrays)
        except (KeyError, TypeError, ValidationError):
            raise files.CorruptFileError(path) from None

    def write(self, path: Path) -> None:
        """Write the file atomically."""
        header_text = files.format_versioned_json(
            self.header.model_dump(mode="json", exclude_unset=True), FORMAT_VERSION
        )
        arrays = {
            f"{network_index}/{name}": array
            for network_index, loop_arrays in self.loop_arrays.items()
            for name, array in loop_arrays.to_named_arrays().items()
        }
        files.write_arrays(path, json=np.frombuffer(header_text.encode(), np.uint8), **arrays)


def _migrate_format_1(
    values: dict[str, Any], arrays: Mapping[str, np.ndarray]
) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """Return the header and the arrays in format 2.

    Format 1 has one network in training, `learner`, after `networks_done` finished ones. Its members and history are
    flat lists, the history has one point for each of its `calls`, and a time budget's speeds are in the recipe's pace.
    """
    current_index = values["networks_done"]
    networks = []
    for index in range(current_index + bool(values["learner"])):
        history = [point for point in values["history"] if point["network"] == index]
        networks.append(
            {
                "loop": values["learner"] if index == current_index else None,
                "members": [member for member in values["members"] if member["network"] == index],
                "history": history,
                "speeds": [None] * len(history),
            }
        )
    replaced_keys = ("learner", "networks_done", "calls", "members", "history")
    header = {key: value for key, value in values.items() if key not in replaced_keys} | {"networks": networks}
    return header, {f"{current_index}/{name}": array for name, array in arrays.items()}


def _select_network_arrays(arrays: Mapping[str, np.ndarray], network_index: int) -> dict[str, np.ndarray]:
    prefix = f"{network_index}/"
    return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}


def _name_group(arrays: list[np.ndarray], group_name: str) -> dict[str, np.ndarray]:
    return {f"{group_name}.{index}": array for index, array in enumerate(arrays)}


def _collect_group(arrays: Mapping[str, np.ndarray], group_name: str) -> list[np.ndarray]:
    """Return a group's arrays in the order of their indices. A missing index raises KeyError."""
    array_count = sum(name.startswith(f"{group_name}.") for name in arrays)
    return [arrays[f"{group_name}.{index}"] for index in range(array_count)]
