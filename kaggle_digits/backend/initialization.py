"""Start Keras and its backend. Nothing is imported or configured before `initialize_backend` is called."""

import logging
import os
import platform
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from kaggle_digits.backend.compilation_cache import enable_compilation_cache
from kaggle_digits.backend.fast_import import hide_optional_libraries
from kaggle_digits.errors import DigitsError

SUPPORTED_BACKENDS = ("tensorflow", "jax")
ENVIRONMENT_DEFAULTS = {
    "KERAS_BACKEND": "tensorflow",
    "TF_CPP_MIN_LOG_LEVEL": "3",
    "TF_ENABLE_ONEDNN_OPTS": "1",  # TensorFlow's default is off without AVX-512, where it is a third faster too.
    "TF_FORCE_GPU_ALLOW_GROWTH": "true",
    "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
}
STDERR_DESCRIPTOR = 2


@cache
def initialize_backend() -> None:
    """Set the environment's defaults and import Keras, without its start-up log. Later calls do nothing.

    Raises:
        DigitsError: If Keras or its backend fails to import, or the backend is not supported.
    """
    for name, value in ENVIRONMENT_DEFAULTS.items():
        os.environ.setdefault(name, value)
    requested_backend = os.environ["KERAS_BACKEND"]
    if requested_backend not in sys.modules:  # A backend reads its settings when it is imported.
        enable_compilation_cache(requested_backend)
    try:
        with suppress_native_stderr(), hide_optional_libraries(requested_backend):
            import keras

            # On JAX, the first serialization looks for TensorFlow, which must happen while that is hidden.
            keras.saving.serialize_keras_object(keras.initializers.Zeros())
    except Exception as error:  # Incompatible library versions fail with exceptions of any type.
        raise DigitsError(
            f"Keras cannot start with KERAS_BACKEND={requested_backend}: {type(error).__name__}: {error}. "
            "It needs tensorflow or jax, and a NumPy version that they support. "
            "`make setup` and `make setup-dev` install versions that work together."
        ) from None
    if keras.backend.backend() not in SUPPORTED_BACKENDS:
        raise DigitsError(f"KERAS_BACKEND must be tensorflow or jax, but got {keras.backend.backend()!r}.")

    # TensorFlow mistakes one trace for each of several networks for one function that is traced repeatedly.
    logging.getLogger("tensorflow").addFilter(lambda record: "tf.function retracing" not in record.getMessage())


def get_backend_name() -> str:
    """Return `tensorflow` or `jax`, after initializing the backend."""
    initialize_backend()
    import keras

    return keras.backend.backend()


def get_library_versions() -> dict[str, str]:
    """Return the versions of Python, Keras and the backend, by name."""
    backend_name = get_backend_name()
    import keras

    if backend_name == "jax":
        from jax import __version__ as backend_version
    else:
        from tensorflow import __version__ as backend_version
    return {"python": platform.python_version(), "keras": keras.__version__, backend_name: backend_version}


@contextmanager
def suppress_native_stderr() -> Iterator[None]:
    """Discard what native code writes to standard error before any log level applies, unless TF_CPP_MIN_LOG_LEVEL=0."""
    sys.stderr.flush()
    saved_descriptor = os.dup(STDERR_DESCRIPTOR)
    try:
        if os.environ.get("TF_CPP_MIN_LOG_LEVEL") != "0":
            with open(os.devnull, "wb") as null_file:
                os.dup2(null_file.fileno(), STDERR_DESCRIPTOR)
        yield
    finally:
        os.dup2(saved_descriptor, STDERR_DESCRIPTOR)
        os.close(saved_descriptor)
