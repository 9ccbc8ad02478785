"""The program that XLA receives, on both backends."""

import json
import os
import subprocess
import sys

import pytest

from tests.support.paths import REPOSITORY_ROOT


@pytest.mark.parametrize("backend_name", ["tensorflow", "jax"])
def test_the_whole_step_is_one_xla_program(backend_name):
    process = subprocess.run(
        [sys.executable, "-m", "tests.training.xla_probe"],
        cwd=REPOSITORY_ROOT,
        env=os.environ | {"KERAS_BACKEND": backend_name},
        capture_output=True,
        text=True,
    )
    assert process.returncode == 0, process.stderr
    expected = {
        "module_count": 1,
        "compilation_count": 1,
        "uses_precision": True,
        "has_whole_step": True,
        "reduces_loss": True,
    }
    assert json.loads(process.stdout) == dict.fromkeys(["float32", "float16", "bfloat16"], expected)
    assert not process.stderr
