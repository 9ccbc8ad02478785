"""Keep compiled XLA programs in the user's cache directory, so that later processes load them and skip compiling.

An entry is machine code, so it is never kept in a workspace, which may be a copy of someone else's.
"""

import hashlib
import os
import platform
import re
import shutil
import subprocess
import tempfile
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

TENSORFLOW_CACHE_FLAG = "--tf_xla_persistent_cache_directory"
MIN_CACHED_COMPILE_SECONDS = 0.1  # JAX's default of one second would leave out most predictors.
MAX_CACHE_BYTES = 2**30
CPU_INFO_PATH = Path("/proc/cpuinfo")


def enable_compilation_cache(backend_name: str) -> None:
    """Point the backend at the cache, unless the user chose a directory. Must be called before it is imported.

    Without a writable cache directory, programs are compiled in each process.
    """
    with suppress(OSError, RuntimeError):  # `Path.home` raises RuntimeError for a user without a home directory.
        if backend_name == "jax":
            _enable_jax_cache()
        elif backend_name == "tensorflow":
            _enable_tensorflow_cache()


def get_cache_directory() -> Path:
    """Return the directory of all compiled programs. A relative XDG_CACHE_HOME is ignored, as its standard requires."""
    cache_home = Path(os.environ.get("XDG_CACHE_HOME", ""))
    if not cache_home.is_absolute():
        cache_home = Path.home() / ".cache"
    return cache_home / "kaggle-digits" / "xla"


def remove_oldest_entries(directory: Path, max_bytes: int) -> None:
    """Delete the oldest files in the subdirectories of `directory`, until the others take at most `max_bytes`."""
    total_bytes = 0
    entries = [(path, path.stat()) for path in directory.glob("*/*") if path.is_file()]
    for path, status in sorted(entries, key=lambda entry: entry[1].st_mtime, reverse=True):
        total_bytes += status.st_size
        if total_bytes > max_bytes:
            path.unlink(missing_ok=True)


def _enable_jax_cache() -> None:
    if "JAX_COMPILATION_CACHE_DIR" not in os.environ:
        os.environ["JAX_COMPILATION_CACHE_DIR"] = str(_prepare_directory("jax"))
        os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", str(MIN_CACHED_COMPILE_SECONDS))


def _enable_tensorflow_cache() -> None:
    """TensorFlow's key covers only the program, so each installation and hardware gets a directory of its own."""
    flags = os.environ.get("TF_XLA_FLAGS", "")
    module_spec = find_spec("tensorflow")
    if TENSORFLOW_CACHE_FLAG in flags or module_spec is None or module_spec.origin is None:
        return
    gpu_models = _list_gpu_models()
    if len(gpu_models) > 1:  # One model would load the programs of another.
        return
    installation = (module_spec.origin, Path(module_spec.origin).stat().st_mtime_ns)
    identity = (installation, os.environ.get("XLA_FLAGS"), _describe_cpu(), gpu_models)
    directory = _prepare_directory(f"tensorflow-{hashlib.sha256(repr(identity).encode()).hexdigest()[:16]}")
    quoted_directory = re.sub(r'(["\\])', r"\\\1", str(directory))
    os.environ["TF_XLA_FLAGS"] = f'{flags} {TENSORFLOW_CACHE_FLAG}="{quoted_directory}"'.strip()


def _prepare_directory(name: str) -> Path:
    """Return the cache's subdirectory `name`, after creating it and limiting the size of the cache.

    Raises:
        OSError: If no file can be written there, which would make TensorFlow fail every compilation.
    """
    directory = get_cache_directory() / name
    directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    with suppress(FileNotFoundError):  # Another process is removing or renaming entries.
        remove_oldest_entries(directory.parent, MAX_CACHE_BYTES)
    if shutil.disk_usage(directory).free < MAX_CACHE_BYTES:
        raise OSError(f"{directory} has less than {MAX_CACHE_BYTES:,} free bytes.")
    with tempfile.TemporaryFile(dir=directory):
        return directory


def _describe_cpu() -> list[str]:
    """Return the CPU's model and instruction sets."""
    if not CPU_INFO_PATH.exists():
        return [platform.machine(), platform.node()]
    return sorted(set(re.findall(r"^(?:model name|flags|Features)\s*:.*", CPU_INFO_PATH.read_text(), re.MULTILINE)))


def _list_gpu_models() -> list[str]:
    """Return each distinct GPU model with its driver version, without loading CUDA."""
    if not shutil.which("nvidia-smi"):
        return []
    command = ["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"]
    return sorted(set(subprocess.run(command, capture_output=True, text=True).stdout.splitlines()))
