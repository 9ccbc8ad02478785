"""Run the examples of the README and the docs, page by page, in a practice workspace."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import kaggle_digits as kd
from kaggle_digits.config.loading import load_recipe
from kaggle_digits.tuning.study_config import load_study_config
from tests.support.fake_kaggle import FakeKaggleServer
from tests.support.paths import REPOSITORY_ROOT

CODE_BLOCK_PATTERN = re.compile(r"^```(sh|python|toml)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def list_pages_with_examples():
    pages = [REPOSITORY_ROOT / "README.md", *sorted(REPOSITORY_ROOT.glob("docs/*.md"))]
    return [page for page in pages if CODE_BLOCK_PATTERN.search(page.read_text())]


def load_toml_example(path, workspace_directory):
    """Load a study if the file has a search space, and otherwise a recipe."""
    if "[space]" in path.read_text():
        return load_study_config(path, workspace_directory)
    return load_recipe(path)


@pytest.mark.parametrize("page", list_pages_with_examples(), ids=lambda page: page.name)
def test_examples_run(page, tmp_path):
    workspace_directory = tmp_path / "workspace"
    kd.practice_create(workspace=workspace_directory)
    (workspace_directory / ".venv").symlink_to(sys.prefix)
    toml_path = tmp_path / "example.toml"
    python_blocks = []
    with FakeKaggleServer(b"", {}) as server:
        environ = server.create_environ(tmp_path)
        environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{environ['PATH']}"
        for language, code in CODE_BLOCK_PATTERN.findall(page.read_text()):
            if language == "python":
                python_blocks.append(code)
            elif language == "toml":
                toml_path.write_text(code)
                assert load_toml_example(toml_path, workspace_directory)
            elif not code.startswith("make "):  # make needs the checkout. test_real_data.py runs it there.
                subprocess.run(
                    ["bash", "-euo", "pipefail", "-c", code], cwd=workspace_directory, env=environ, check=True
                )
        # A page's Python blocks share their variables, so they run as one script.
        script = "\n".join(python_blocks)
        subprocess.run([sys.executable, "-c", script], cwd=workspace_directory, env=environ, check=True)
