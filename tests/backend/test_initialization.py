import logging
import os
import subprocess
import sys

import pytest

from kaggle_digits.backend.initialization import initialize_backend
from tests.support.paths import REPOSITORY_ROOT


def test_a_second_initialization_changes_nothing():
    initialize_backend()
    logging_filters = list(logging.getLogger("tensorflow").filters)
    initialize_backend()
    assert logging_filters
    assert logging.getLogger("tensorflow").filters == logging_filters


@pytest.mark.parametrize("error_name", ["ImportError", "AttributeError"])
def test_a_failed_import_of_tensorflow_is_reported_without_a_traceback(practice_workspace, tmp_path, error_name):
    (tmp_path / "tensorflow.py").write_text(f"raise {error_name}('incompatible NumPy')")
    environment = {"KERAS_BACKEND": "tensorflow", "PYTHONPATH": os.pathsep.join([str(tmp_path), str(REPOSITORY_ROOT)])}
    command = [sys.executable, "-m", "kaggle_digits", "train", "--workspace", practice_workspace]
    process = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)

    assert process.returncode == 1
    assert f"Keras cannot start with KERAS_BACKEND=tensorflow: {error_name}: incompatible NumPy" in process.stderr
    assert "Traceback" not in process.stderr
