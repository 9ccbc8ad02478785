"""A checkpoint resumes on a machine other than the one that wrote it."""

import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

import kaggle_digits as kd
from tests.support.paths import FIXTURE_DIRECTORY

WORKSPACE_FIXTURE = FIXTURE_DIRECTORY / "0.2.0-workspace"
OTHER_DEVICE = {"kind": "gpu", "name": "Another GPU", "xla": True, "precision": "float16", "backend": "tensorflow"}


@pytest.fixture
def moved_workspace(tmp_path):
    """A workspace whose interrupted run names a device that no test machine has."""
    workspace = shutil.copytree(WORKSPACE_FIXTURE, tmp_path / "workspace")
    path = workspace / "runs/.partial/stopped/checkpoint.npz"
    arrays = dict(np.load(path))
    header = json.loads(arrays["json"].tobytes()) | {"device": OTHER_DEVICE}
    arrays["json"] = np.frombuffer(json.dumps(header).encode(), np.uint8)
    np.savez(path, **arrays)
    return workspace


def read_run_record(workspace):
    return json.loads((workspace / "runs/stopped/run.json").read_text())


def test_auto_settings_resume_on_another_device_and_record_both(moved_workspace, capsys):
    kd.train(resume=True, workspace=moved_workspace)

    record = read_run_record(moved_workspace)
    assert record["devices"] == [OTHER_DEVICE, record["device"]]
    assert record["device"]["name"] != OTHER_DEVICE["name"]
    assert [member["step"] for member in record["members"]] == [72, 72]
    message = capsys.readouterr().err
    assert "interrupted on tensorflow (Another GPU, float16, XLA on)" in message
    assert record["device"]["name"] in message


def test_a_tensorflow_checkpoint_resumes_on_jax(moved_workspace):
    command = [sys.executable, "-m", "kaggle_digits", "train", "--resume", "--workspace", moved_workspace]
    subprocess.run(command, env=os.environ | {"KERAS_BACKEND": "jax"}, check=True)

    assert [device["backend"] for device in read_run_record(moved_workspace)["devices"]] == ["tensorflow", "jax"]
