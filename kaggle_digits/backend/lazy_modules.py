"""Proxies for Keras, TensorFlow and JAX that can be imported at the top of a module without starting the backend.

Use their attributes inside functions only. Python 3.12 evaluates annotations on import, so those take the aliases here.
"""

from importlib import import_module
from typing import Any

from kaggle_digits.backend.initialization import initialize_backend

Tensor = Any
KerasModel = Any


class LazyModule:
    """Forwards attribute access to a module, after initializing the backend."""

    def __init__(self, module_name: str) -> None:
        self._module_name = module_name

    def __getattr__(self, name: str) -> Any:
        initialize_backend()
        return getattr(import_module(self._module_name), name)


keras = LazyModule("keras")
ops = LazyModule("keras.ops")
tf = LazyModule("tensorflow")
jax = LazyModule("jax")
