"""Import Keras faster in a process that runs only this package's code."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

# Keras imports each of these if it is installed, for features that this package does not use.
OPTIONAL_LIBRARIES = {"jax", "matplotlib", "pandas", "sklearn", "tensorflow"}
_is_enabled = False


def enable_fast_import() -> None:
    """Declare that no user code runs in this process. In a notebook, Keras must keep its optional features."""
    global _is_enabled
    _is_enabled = True


@contextmanager
def hide_optional_libraries(backend_name: str) -> Iterator[None]:
    """Make the optional libraries fail to import, which saves Keras a third of its import time and 200 MB.

    It has no effect unless `enable_fast_import` was called.

    Args:
        backend_name: The library that Keras runs on, which stays importable.
    """
    hidden_names = OPTIONAL_LIBRARIES - {*sys.modules, backend_name} if _is_enabled else set()
    for name in hidden_names:
        sys.modules[name] = None  # type: ignore[assignment]
    try:
        yield
    finally:
        for name in hidden_names:
            del sys.modules[name]
