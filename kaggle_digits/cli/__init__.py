"""The command line: options and printing only."""

import atexit
import gc
import json
import os
import re
import sys
import time
from collections.abc import Mapping
from importlib import import_module
from typing import Any, NoReturn

START_TIME = time.monotonic()  # Before the imports, since --minutes is a wall-clock budget.
# Importing one of these registers its commands.
COMMAND_MODULES = ("submitting", "scores", "runs", "training", "search", "images", "report", "practice", "kernel")


def main() -> NoReturn:
    """Run a command. Exit with 0 on success, 1 on a failure or a rejected input, and 2 on a usage error."""
    import typer

    from kaggle_digits.backend import fast_import
    from kaggle_digits.cli.app import app
    from kaggle_digits.errors import DigitsError

    fast_import.enable_fast_import()
    atexit.register(gc.freeze)  # Collecting TensorFlow's objects at exit takes half a second.
    for module_name in COMMAND_MODULES:
        import_module(f"{__name__}.{module_name}")

    # Typer exports no name for it, whether its Click is a dependency or built in.
    usage_error: Any = typer.BadParameter.__base__
    try:
        sys.exit(app(sys.argv[1:] or ["--help"], prog_name="kaggle-digits", standalone_mode=False))
    except DigitsError as error:
        _exit_with_error(str(error), 1, error.details)
    except (KeyboardInterrupt, typer.Abort):
        _exit_with_error("Interrupted.", 1)
    except usage_error as error:
        _exit_with_error(f"{error.format_message()} See `kaggle-digits --help`.", 2)
    except BrokenPipeError:
        os._exit(1)
    except OSError as error:
        file_suffix = f": {error.filename}" if error.filename else ""
        _exit_with_error(f"{error.strerror or error}{file_suffix}", 1)
    except MemoryError:
        _exit_with_error("Out of memory. Use less data, a smaller network or a smaller batch_size.", 1)


def _exit_with_error(message: str, exit_code: int, details: Mapping[str, object] | None = None) -> NoReturn:
    message = re.sub(r"(:/+[^\s/:@]*:)\S+@", r"\1***@", message)  # A --storage URL given as another argument.
    print(f"Error: {message}", file=sys.stderr)
    if "--json" in sys.argv:
        print(json.dumps({**(details or {}), "error": message}))
    sys.exit(exit_code)
