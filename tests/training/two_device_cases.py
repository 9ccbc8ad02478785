"""Runs on two logical CPU devices. Only a new process can create them, so test_two_devices.py runs this file."""

import threading
from collections import defaultdict

import numpy as np
import pytest

import kaggle_digits as kd
from kaggle_digits.backend.initialization import get_backend_name
from kaggle_digits.backend.lazy_modules import jax, tf
from kaggle_digits.progress import Silent
from kaggle_digits.store.run import Run
from kaggle_digits.store.schemas.checkpoint import CheckpointFile
from kaggle_digits.training import trainer
from kaggle_digits.training.budget import BudgetController
from kaggle_digits.training.loop import TrainingLoop
from tests.support.training import TINY_SETTINGS

SETTINGS = TINY_SETTINGS | {
    "network": [{"type": "conv", "filters": 4, "size": 4, "stride": 4}, {"type": "dropout", "rate": 0.1}],
    "holdout": 0.05,
    "folds": 3,
    "epochs": 12,
    "snapshots": 2,
    "average": 0.1,
}


class RecordingProgress(Silent):
    def __init__(self):
        super().__init__()
        self.fractions = []

    def advance(self, fraction, text):
        self.fractions.append(fraction)


@pytest.fixture(scope="module", autouse=True)
def create_two_devices(isolate_network):
    if get_backend_name() == "jax":
        jax.config.update("jax_num_cpu_devices", 2)
    else:
        (cpu,) = tf.config.list_physical_devices("CPU")
        tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)


@pytest.fixture(scope="module")
def one_device_run(practice_workspace_template):
    with pytest.MonkeyPatch.context() as patch:
        hide_second_device(patch)
        return train_run(practice_workspace_template, "one-device")


def hide_second_device(patch):
    patch.setattr(trainer, "list_devices", lambda first_device: [first_device])


def train_run(workspace, name, progress=None, settings=SETTINGS, **options):
    kd.train("fast", name=name, settings=settings, workspace=workspace, progress=progress or Silent(), **options)
    return Run(workspace / "runs" / name)


def get_device_index(tensor):
    return tensor.device.id if get_backend_name() == "jax" else int(tensor.backing_device.rpartition(":")[2])


def observe_calls(patch, observer):
    """Pass the state to `observer` after each call of the train step."""
    finish_call = TrainingLoop.finish_call

    def finish_and_observe_call(loop, state, *arguments):
        metrics = finish_call(loop, state, *arguments)
        observer(state)
        return metrics

    patch.setattr(TrainingLoop, "finish_call", finish_and_observe_call)


def assert_same_results(run, expected_run):
    assert run.record.members == expected_run.record.members
    assert run.record.history == expected_run.record.history
    assert run.record.train_flop == expected_run.record.train_flop
    for member in run.record.members:
        actual, expected = (np.load(each.directory / f"{member.name}.npz") for each in (run, expected_run))
        np.testing.assert_equal(dict(actual), dict(expected))
    assert np.array_equal(run.arrays.test_probabilities, expected_run.arrays.test_probabilities)


def test_two_devices_give_the_members_of_one(practice_workspace, one_device_run, monkeypatch):
    devices_by_network = defaultdict(set)
    observe_calls(
        monkeypatch,
        lambda state: devices_by_network[state.network_index].update(map(get_device_index, state.train_state.weights)),
    )
    progress = RecordingProgress()
    run = train_run(practice_workspace, "two-devices", progress)

    assert (devices_by_network[0], devices_by_network[1], len(devices_by_network[2])) == ({0}, {1}, 1)
    assert (run.record.device.gpu_count, run.record.compilations, one_device_run.record.device.gpu_count) == (2, 2, 1)
    assert [member.name for member in run.record.members] == [f"members/0{index}" for index in range(6)]
    assert_same_results(run, one_device_run)
    assert progress.fractions == sorted(progress.fractions)
    assert progress.fractions[-1] == pytest.approx(1)


def test_an_error_stops_both_devices_and_one_device_resumes(practice_workspace, one_device_run, monkeypatch):
    both_networks_saved = threading.Barrier(2, timeout=60)
    waiting_networks = {0, 1}

    def fail_on_second_device(state):
        if state.cycle_index == 1 and state.network_index in waiting_networks:
            waiting_networks.remove(state.network_index)
            both_networks_saved.wait()
            if state.network_index == 1:
                raise kd.DigitsError("The second device failed.")

    with monkeypatch.context() as patch:
        observe_calls(patch, fail_on_second_device)
        with pytest.raises(kd.DigitsError, match="second device"):
            train_run(practice_workspace, "failed")
    checkpoint = CheckpointFile.read(practice_workspace / "runs/.partial/failed/checkpoint.npz")
    assert 1 in checkpoint.loop_arrays
    assert checkpoint.header.networks[0].members

    hide_second_device(monkeypatch)
    run = train_run(practice_workspace, "failed", resume=True)
    assert [device.gpu_count for device in run.record.devices] == [2, 1]
    assert_same_results(run, one_device_run)


def test_the_pace_of_a_budget_on_two_devices_repeats_the_run(practice_workspace, monkeypatch):
    monkeypatch.setattr(BudgetController, "compute_speed", lambda self, current_speed, *_: min(current_speed * 3, 200))
    settings = {"network": SETTINGS["network"], "seeds": 2}
    timed_run = train_run(practice_workspace, "timed", settings=settings, minutes=0.5)
    assert timed_run.record.device.gpu_count == 2
    assert len(timed_run.recipe.pace) > 2

    kd.train(
        recipe=timed_run.directory / "recipe.json", name="repeated", workspace=practice_workspace, progress=Silent()
    )
    assert_same_results(Run(practice_workspace / "runs/repeated"), timed_run)
