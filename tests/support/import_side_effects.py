"""Import every module of the package, and print the side effects as JSON. Run it in a new process."""

import importlib
import inspect
import json
import logging
import os
import pkgutil
import sys
import warnings

PACKAGE_NAME = "kaggle_digits"
DEFERRED_LIBRARIES = {"jax", "kaggle", "keras", "tensorflow"}
FILTER_FUNCTIONS = [(warnings, "filterwarnings"), (warnings, "simplefilter"), (logging.Filterer, "addFilter")]


def record_package_calls(owner, function_name, calls):
    """Wrap a function so that its calls from the package are appended to `calls`. Libraries add filters too."""
    original_function = getattr(owner, function_name)

    def record_call(*args, **kwargs):
        caller_name = inspect.currentframe().f_back.f_globals["__name__"]
        if caller_name.startswith(PACKAGE_NAME):
            calls.append(f"{caller_name}: {function_name}")
        return original_function(*args, **kwargs)

    setattr(owner, function_name, record_call)


def evaluate_annotations(module):
    """Do what Python 3.12 does on import, and 3.14 defers. An annotation can start the backend through a proxy."""
    classes = [value for value in vars(module).values() if inspect.isclass(value)]
    namespaces = [module, *(value for value in classes if value.__module__ == module.__name__)]
    for namespace in namespaces:
        inspect.get_annotations(namespace)
        for value in vars(namespace).values():
            if inspect.isfunction(value) and value.__module__ == module.__name__:
                inspect.get_annotations(value)


def probe_imports():
    initial_environment = set(os.environ.items())
    filter_calls = []
    for owner, function_name in FILTER_FUNCTIONS:
        record_package_calls(owner, function_name, filter_calls)

    module_names = []
    for module_info in pkgutil.walk_packages(importlib.import_module(PACKAGE_NAME).__path__, f"{PACKAGE_NAME}."):
        if not module_info.name.endswith(".__main__"):
            evaluate_annotations(importlib.import_module(module_info.name))
            module_names.append(module_info.name)
    return {
        "modules": module_names,
        "changed_variables": sorted({name for name, _ in initial_environment ^ set(os.environ.items())}),
        "filter_calls": filter_calls,
        "imported_libraries": sorted(DEFERRED_LIBRARIES & sys.modules.keys()),
    }


if __name__ == "__main__":
    print(json.dumps(probe_imports()))
