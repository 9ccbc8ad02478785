"""Importing a module of the package starts nothing and changes no global state."""

import json
import os
import subprocess
import sys

from kaggle_digits.backend.initialization import ENVIRONMENT_DEFAULTS
from tests.support.paths import REPOSITORY_ROOT


def test_importing_every_module_has_no_side_effects():
    # An earlier test may have set these, and setting them again would then change nothing.
    environment = {name: value for name, value in os.environ.items() if name not in ENVIRONMENT_DEFAULTS}
    command = [sys.executable, "-m", "tests.support.import_side_effects"]
    process = subprocess.run(command, cwd=REPOSITORY_ROOT, env=environment, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr

    effects = json.loads(process.stdout)
    assert "kaggle_digits.training.train_step" in effects.pop("modules")
    assert effects == {"changed_variables": [], "filter_calls": [], "imported_libraries": []}
