import os
import subprocess
import sys

import pytest

from kaggle_digits.backend.compilation_cache import enable_compilation_cache, get_cache_directory, remove_oldest_entries

CACHE_VARIABLES = ("TF_XLA_FLAGS", "JAX_COMPILATION_CACHE_DIR", "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS")
COMPILING_SCRIPT = """
from kaggle_digits.backend.fast_import import enable_fast_import
from kaggle_digits.backend.lazy_modules import ops
from kaggle_digits.backend.operations import compile_function
enable_fast_import()
print(float(compile_function(lambda values: ops.sum(ops.exp(values)), xla=True)(ops.zeros(3))))
"""


@pytest.fixture
def environ(monkeypatch):
    """A copy of the environment, without the cache that this process may use."""
    monkeypatch.setattr(
        os, "environ", {name: value for name, value in os.environ.items() if name not in CACHE_VARIABLES}
    )
    return os.environ


@pytest.mark.parametrize("backend_name", ["tensorflow", "jax"])
def test_a_second_process_loads_the_compiled_program(environ, tmp_path, backend_name):
    cache_home = tmp_path / 'a "quoted" cache'
    environ |= {"KERAS_BACKEND": backend_name, "XDG_CACHE_HOME": str(cache_home)}
    environ["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0"

    def compile_and_list_entries():
        output = subprocess.check_output([sys.executable, "-c", COMPILING_SCRIPT], env=environ, text=True)
        assert output == "3.0\n"
        return {path: path.stat().st_mtime_ns for path in cache_home.glob("kaggle-digits/xla/*/*")}

    entries = compile_and_list_entries()
    assert entries
    assert compile_and_list_entries() == entries


@pytest.mark.parametrize("backend_name", ["tensorflow", "jax"])
def test_an_unwritable_cache_is_not_used(environ, tmp_path, backend_name):
    (tmp_path / "file").touch()
    environ["XDG_CACHE_HOME"] = str(tmp_path / "file")
    enable_compilation_cache(backend_name)
    assert not environ.keys() & CACHE_VARIABLES


def test_the_flags_of_the_user_are_kept(environ):
    environ["TF_XLA_FLAGS"] = "--tf_xla_persistent_cache_directory="
    enable_compilation_cache("tensorflow")
    assert environ["TF_XLA_FLAGS"] == "--tf_xla_persistent_cache_directory="


def test_the_cache_is_never_relative_to_the_workspace(environ, tmp_path):
    environ |= {"XDG_CACHE_HOME": ".cache", "HOME": str(tmp_path)}
    assert get_cache_directory() == tmp_path / ".cache/kaggle-digits/xla"


def test_the_oldest_entries_are_removed(tmp_path):
    (tmp_path / "jax").mkdir()
    for modification_time, name in enumerate(["oldest", "old", "new"]):
        (tmp_path / "jax" / name).write_bytes(bytes(10))
        os.utime(tmp_path / "jax" / name, (0, modification_time))
    remove_oldest_entries(tmp_path, max_bytes=25)
    assert {path.name for path in (tmp_path / "jax").iterdir()} == {"old", "new"}
