"""Run the real command line in a subprocess."""

import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path


@dataclass
class CliResult:
    exit_code: int
    stdout: str
    stderr: str

    @property
    def json(self):
        return json.loads(self.stdout)


@dataclass
class CliRunner:
    """Runs the real command line in a workspace."""

    directory: Path
    env: dict

    def start(self, *arguments):
        command = [sys.executable, "-m", "kaggle_digits", *map(str, arguments)]
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(command, cwd=self.directory, env=self.env, text=True, **pipes)

    def __call__(self, *arguments):
        process = self.start(*arguments)
        stdout, stderr = process.communicate(timeout=200)
        assert "Traceback" not in stderr, stderr
        return CliResult(process.returncode, stdout, stderr)
