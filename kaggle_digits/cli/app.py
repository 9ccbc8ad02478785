"""The Typer application, the options that commands share, and the registration of a command."""

import inspect
import json
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import kaggle_digits as api
from kaggle_digits.cli.repeated_options import StrictCommand, StrictGroup, create_repetition_error
from kaggle_digits.config.loading import parse_setting
from kaggle_digits.errors import DigitsError

app = typer.Typer(cls=StrictGroup, pretty_exceptions_enable=False, rich_markup_mode=None)

WorkspaceOption = Annotated[
    Path | None, Option("--workspace", metavar="DIR", help="The workspace; by default the current directory.")
]
JsonOption = Annotated[bool, Option("--json", help="Print one JSON value on standard output.")]
PresetOption = Annotated[str | None, Option(metavar="P", help="fast, default, best, photos...; see `presets`.")]
MessageOption = Annotated[str | None, Option("--message", "-m", help="The submission's description.")]
SettingsOption = Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change one key of the recipe.")]
NameOption = Annotated[str | None, Option(metavar="RUN", help="The new run's name; generated if left out.")]
RunArgument = Annotated[str, Argument(help="A run's name.")]
Command = Callable[..., Any]


def _print_version(is_requested: bool) -> None:
    if is_requested:
        print(api.__version__)
        raise typer.Exit


@app.callback()
def parse_global_options(
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
    version: Annotated[
        bool, Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """From nothing to a scored Digit Recognizer submission. Start with `kaggle-digits go`."""


def register_command(
    print_result: Callable[[Any, Path], None], name: str | None = None, group: typer.Typer = app
) -> Callable[[Command], Command]:
    """Return a decorator that registers a command, which then takes --workspace and --json before or after its name.

    The decorated function takes the workspace's path first, then its own options, and returns the JSON result.

    Args:
        print_result: Prints the result without --json, given the result and the workspace's path.
        name: The command's name; by default the function's.
        group: The application or command group that gets the command.
    """

    def register_function(function: Command) -> Command:
        @wraps(function)
        def run_command(context: typer.Context, workspace: Path | None, as_json: bool, **options: Any) -> int:
            global_options = context.find_root().params
            if workspace and global_options["workspace"]:
                raise create_repetition_error(["--workspace"])
            workspace_path = Path(workspace or global_options["workspace"] or ".").expanduser()
            try:
                result = function(workspace_path, **options)
            except KeyboardInterrupt:
                raise DigitsError("Interrupted.") from None
            has_failed = _is_failed_validation(result)
            if not (as_json or global_options["as_json"]):
                print_result(result, workspace_path)
            elif has_failed:
                print(json.dumps(result | {"error": " ".join(result["problems"])}))
            else:
                print(json.dumps(result))
            return int(has_failed)

        keyword_only = inspect.Parameter.KEYWORD_ONLY
        parameters = [
            *list(inspect.signature(function).parameters.values())[1:],
            inspect.Parameter("context", keyword_only, annotation=typer.Context),
            inspect.Parameter("workspace", keyword_only, annotation=WorkspaceOption, default=None),
            inspect.Parameter("as_json", keyword_only, annotation=JsonOption, default=False),
        ]
        run_command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run_command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return group.command(name, cls=StrictCommand)(run_command)

    return register_function


def _is_failed_validation(result: object) -> bool:
    """Return whether `result` is that of `validate` for an invalid file that was not repaired."""
    return isinstance(result, dict) and result.get("valid") is False and not result["fixed"]


def parse_settings(assignments: list[str] | None) -> dict[str, Any]:
    """Return the KEY=VALUE texts of --set as a dictionary."""
    return dict(map(parse_setting, assignments or []))
