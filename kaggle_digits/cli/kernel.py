"""Options and output of the commands in `api.kernel`."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

import kaggle_digits as api
from kaggle_digits.cli import output
from kaggle_digits.cli.app import NameOption, PresetOption, SettingsOption, app, parse_settings, register_command

if TYPE_CHECKING:
    from kaggle_digits.api.kernel import KernelBuildResult, KernelStatusResult, PulledRun, PulledStudy
    from kaggle_digits.kernels.client import KernelSummary

kernel_app = typer.Typer(help="Train on Kaggle's GPUs.")
app.add_typer(kernel_app, name="kernel")

KernelArgument = Annotated[str | None, Argument(help="USER/SLUG or USER/SLUG/VERSION; by default the last one pushed.")]


def _print_build_result(result: "KernelBuildResult", workspace: Path) -> None:
    code_path = Path(output.shorten_path(result["script"]) or "")
    kilobytes = result["bytes"] / 1000
    print(f"Wrote {code_path} ({kilobytes:.0f} kB) for {result['competition']}. The settings at its top can be edited.")
    if result["practice"]:
        print("A practice workspace pushes nothing. To try the kernel here, run it with KAGGLE_DIGITS_INPUT=data.")
    else:
        output.print_next_steps(workspace, f"kernel push {shlex.quote(str(code_path.parent))}")


@register_command(_print_build_result, "build", kernel_app)
def kernel_build(
    workspace: Path,
    out: Annotated[Path, Option(metavar="DIR", help="The directory for the kernel and its metadata.")],
    preset: PresetOption = None,
    recipe: Annotated[Path | None, Option(metavar="FILE", help="A TOML recipe, or a run's recipe.json.")] = None,
    study: Annotated[Path | None, Option(metavar="FILE", help="A study file or name, instead of a training.")] = None,
    settings: SettingsOption = None,
    minutes: Annotated[float | None, Option(metavar="M", help="The time budget; a study's is 60 by default.")] = None,
    notebook: Annotated[bool, Option("--notebook", help="Write a notebook instead of a script.")] = False,
) -> "KernelBuildResult":
    """Write one file that trains on Kaggle. It needs no account."""
    return api.kernel_build(
        out,
        preset,
        recipe=recipe,
        study=study,
        settings=parse_settings(settings),
        minutes=minutes,
        notebook=notebook,
        workspace=workspace,
    )


def _print_push_result(result: "KernelSummary", workspace: Path) -> None:
    print("Kaggle has started the kernel.")
    output.print_fields({"Kernel": result["kernel"], "Version": result["version"], "Page": result["url"]})
    output.print_next_steps(workspace, "kernel status", "kernel pull --wait")


@register_command(_print_push_result, "push", kernel_app)
def kernel_push(
    workspace: Path, directory: Annotated[Path, Argument(metavar="DIR", help="A built kernel.")]
) -> "KernelSummary":
    """Start a built kernel on Kaggle."""
    return api.kernel_push(directory, workspace=workspace)


def _print_status_result(result: "KernelStatusResult", workspace: Path) -> None:
    print(f"{result['kernel']}: {result['status']}")
    output.print_fields({"Version": result["version"], "Reason": result["reason"], "Page": result["url"]})


@register_command(_print_status_result, "status", kernel_app)
def kernel_status(workspace: Path, kernel: KernelArgument = None) -> "KernelStatusResult":
    """Show whether a kernel is queued, running, complete or has failed."""
    return api.kernel_status(kernel, workspace=workspace)


def _print_pull_result(result: "PulledRun | PulledStudy", workspace: Path) -> None:
    if result["study"] is None:
        if not result["new"]:
            print("This run was already imported, so nothing was changed.")
        output.print_run_summary(result)
        output.print_next_steps(workspace, f"submit {result['run']}")
    else:
        print(f"The study {result['study']} gained {result['added']:,} trials, and has {result['trials']:,}.")
        show_command = f"search {shlex.quote(result['study'])} --trials 0"
        output.print_next_steps(workspace, show_command, f"{show_command} --promote 3")


@register_command(_print_pull_result, "pull", kernel_app)
def kernel_pull(
    workspace: Path,
    kernel: KernelArgument = None,
    wait: Annotated[bool, Option("--wait", help="Wait until the kernel has ended.")] = False,
    source: Annotated[
        Path | None, Option("--from", metavar="PATH", help="Import a local results.zip, or its directory.")
    ] = None,
    name: NameOption = None,
) -> "PulledRun | PulledStudy":
    """Import a finished kernel's run or study into this workspace."""
    return api.kernel_pull(kernel, wait=wait, source=source, name=name, workspace=workspace)
