"""From nothing to a scored Digit Recognizer submission.

import kaggle_digits as kd
kd.go(preset="fast")

Each function does what the command of its name does, and returns what that prints with --json.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from kaggle_digits.errors import DigitsError as DigitsError

if TYPE_CHECKING:
    from kaggle_digits.api.images import *
    from kaggle_digits.api.kernel import *
    from kaggle_digits.api.practice import *
    from kaggle_digits.api.report import *
    from kaggle_digits.api.runs import *
    from kaggle_digits.api.scores import *
    from kaggle_digits.api.search import *
    from kaggle_digits.api.submitting import *
    from kaggle_digits.api.training import *
    from kaggle_digits.config.recipe import Recipe as Recipe

__version__ = "0.2.0"

# Each module is imported when it is first used, so that a command starts with no more than it needs.
_NAMES_BY_MODULE = {
    "errors": ["DigitsError"],
    "config.recipe": ["Recipe"],
    "api.images": ["evaluate", "inspect", "predict"],
    "api.kernel": ["kernel_build", "kernel_pull", "kernel_push", "kernel_status"],
    "api.practice": ["practice_close", "practice_create", "practice_grade"],
    "api.report": ["figures", "report"],
    "api.runs": ["compare", "runs"],
    "api.scores": ["leaderboard", "scores"],
    "api.search": ["dashboard", "search"],
    "api.submitting": ["download", "go", "submit", "validate"],
    "api.training": ["doctor", "ensemble", "presets", "train"],
}

if not TYPE_CHECKING:
    __all__ = sorted(name for names in _NAMES_BY_MODULE.values() for name in names)

    def __getattr__(name: str) -> Any:
        for module, names in _NAMES_BY_MODULE.items():
            if name in names:
                return getattr(import_module(f"{__name__}.{module}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
