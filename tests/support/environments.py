"""Virtual environments that are independent of the checkout's own."""

import os
import subprocess

# Read during collection, before the `isolate_network` fixture replaces HOME and the proxies and deletes KAGGLE_*.
ORIGINAL_ENVIRON = dict(os.environ)
MAX_ERROR_OUTPUT_LENGTH = 3000


def remove_python_variables(environ):
    """Return `environ` without the PYTHON* variables, which could expose the checkout or disable bytecode caching."""
    return {name: value for name, value in environ.items() if not name.startswith("PYTHON")}


def get_isolated_environ(**variables):
    """Return the environment of a subprocess that must not import the checkout, with `variables` added."""
    return remove_python_variables(os.environ | variables)


def run_packaging_command(*command, cwd=None):
    """Run pip or a similar tool with the user's own environment, in which the package index is reachable."""
    environ = remove_python_variables(ORIGINAL_ENVIRON)
    process = subprocess.run(command, cwd=cwd, env=environ, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert process.returncode == 0, process.stdout[-MAX_ERROR_OUTPUT_LENGTH:]


def create_virtual_environment(python, directory, *install_arguments):
    """Create a virtual environment and install packages in it. Only the modules that get imported are compiled.

    Args:
        python: The base interpreter.
        directory: Where to create the environment. Its content is deleted first.
        install_arguments: The arguments of `pip install`.
    """
    run_packaging_command(python, "-m", "venv", "--clear", directory)
    run_packaging_command(
        directory / "bin/python", "-m", "pip", "install", "--quiet", "--no-compile", *install_arguments
    )
