import json

import numpy as np
import pytest

from kaggle_digits.store.schemas.checkpoint import CheckpointFile
from kaggle_digits.utils.files import CorruptFileError, read_arrays
from tests.support.paths import FIXTURE_DIRECTORY

FIXTURE_PATH = FIXTURE_DIRECTORY / "0.2.0-workspace/runs/.partial/stopped/checkpoint.npz"


@pytest.fixture
def stored_arrays():
    with np.load(FIXTURE_PATH) as archive:
        return dict(archive)


def test_format_1_is_migrated_without_loss(stored_arrays, tmp_path):
    CheckpointFile.read(FIXTURE_PATH).write(tmp_path / "checkpoint.npz")

    with np.load(tmp_path / "checkpoint.npz") as archive:
        written_arrays = dict(archive)
    header, stored_header = (json.loads(arrays.pop("json").tobytes()) for arrays in (written_arrays, stored_arrays))
    np.testing.assert_equal(written_arrays, {f"1/{name}": array for name, array in stored_arrays.items()})
    first, second = header.pop("networks")
    assert (first["loop"], second["loop"]) == (None, stored_header.pop("learner"))
    assert (first["members"], second["members"]) == (stored_header.pop("members"), [])
    assert first["history"] + second["history"] == stored_header.pop("history")
    assert first["speeds"] + second["speeds"] == [None] * stored_header.pop("calls")
    assert stored_header.pop("networks_done") == 1
    assert header == stored_header | {"format": 2}


def test_a_checkpoint_is_written_as_it_was_read(tmp_path):
    CheckpointFile.read(FIXTURE_PATH).write(tmp_path / "first.npz")
    CheckpointFile.read(tmp_path / "first.npz").write(tmp_path / "second.npz")

    np.testing.assert_equal(read_arrays(tmp_path / "second.npz"), read_arrays(tmp_path / "first.npz"))


def test_array_groups_are_ordered_by_index_and_not_by_the_archive(stored_arrays, tmp_path):
    stored_arrays |= {f"mean.{index}": np.array(index) for index in reversed(range(12))}
    np.savez(tmp_path / "checkpoint.npz", **stored_arrays)

    assert CheckpointFile.read(tmp_path / "checkpoint.npz").loop_arrays[1].averaged_weights == list(range(12))


@pytest.mark.parametrize("missing_name", ["json", "queue", "weights.1"])
def test_a_checkpoint_with_a_missing_array_is_corrupt(stored_arrays, tmp_path, missing_name):
    del stored_arrays[missing_name]
    np.savez(tmp_path / "checkpoint.npz", **stored_arrays)

    with pytest.raises(CorruptFileError, match=r"checkpoint\.npz"):
        CheckpointFile.read(tmp_path / "checkpoint.npz")
