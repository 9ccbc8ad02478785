"""The commands that only read start quickly."""

import subprocess
import sys

from tests.support.release_0_1_0 import copy_workspace

PRINT_HEAVY_MODULES = """
import sys

import kaggle_digits as kd

kd.runs()
kd.scores(offline=True)
kd.validate("runs/first/submission.csv")
print(*{"requests", "filelock", "keras", "scipy", "matplotlib", "kaggle_digits.training"} & set(sys.modules))
"""


def test_read_only_commands_import_no_heavy_module(tmp_path):
    command = [sys.executable, "-c", PRINT_HEAVY_MODULES]
    process = subprocess.run(command, cwd=copy_workspace(tmp_path), capture_output=True, text=True)
    assert process.stdout == "\n"
