import os
import subprocess
import sys

import pytest

from tests.support.paths import REPOSITORY_ROOT

CASES_PATH = "tests/training/two_device_cases.py"


@pytest.mark.parametrize(
    ("backend_name", "cases"),
    [("tensorflow", CASES_PATH), ("jax", f"{CASES_PATH}::test_two_devices_give_the_members_of_one")],
    ids=["tensorflow", "jax"],
)
def test_a_run_uses_two_logical_devices(backend_name, cases, tmp_path):
    command = [sys.executable, "-m", "pytest", "--tb=short", "-p", "no:cacheprovider", f"--basetemp={tmp_path}", cases]
    environ = os.environ | {"KERAS_BACKEND": backend_name, "CUDA_VISIBLE_DEVICES": "-1", "JAX_PLATFORMS": "cpu"}
    process = subprocess.run(command, cwd=REPOSITORY_ROOT, env=environ, capture_output=True, text=True)
    assert process.returncode == 0, process.stdout
