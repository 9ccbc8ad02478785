"""The options and text output of the commands in `api.training`."""

import json
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import kaggle_digits as api
from kaggle_digits.cli import START_TIME, output
from kaggle_digits.cli.app import NameOption, PresetOption, SettingsOption, parse_settings, register_command
from kaggle_digits.cli.terminal_progress import TerminalProgress

if TYPE_CHECKING:
    from kaggle_digits.api.diagnostics import Diagnostics
    from kaggle_digits.api.training import EnsembleSummary, PresetDetails, PresetKey, PresetSummary
    from kaggle_digits.store.run import RunSummary

DESCRIPTION_WIDTH = 100
MAX_VALUE_LENGTH = 8


def _print_presets(result: "list[PresetSummary] | PresetDetails", workspace: Path) -> None:
    if isinstance(result, list):
        output.print_table(["Preset", "About"], [[preset["preset"], preset["about"]] for preset in result])
        return
    print(textwrap.fill(f"{result['preset']}: {result['about']}", DESCRIPTION_WIDTH))
    for variant_number, network in enumerate([result["recipe"]["network"], *result["recipe"]["variants"]]):
        print(f"\nVariant {variant_number}:" if variant_number else "\nNetwork:")
        for layer in network:
            print("  " + " ".join(f"{key}={value}" for key, value in layer.items()).removeprefix("type="))
    print()
    rows = [[entry["key"], _format_preset_value(entry), entry["meaning"]] for entry in result["keys"]]
    output.print_table(["--set KEY", "Value", "Meaning"], rows)


def _format_preset_value(entry: "PresetKey") -> str:
    if entry["key"] in ("network", "variants") and entry["value"]:
        return "above"
    return json.dumps(entry["value"]).strip('"')[:MAX_VALUE_LENGTH]


@register_command(_print_presets)
def presets(workspace: Path, preset: Annotated[str | None, Argument()] = None) -> "list[PresetSummary] | PresetDetails":
    """List the presets, or explain every key of one."""
    return api.presets(preset)


def _print_new_run(run: "RunSummary", workspace: Path) -> None:
    output.print_run_summary(run)
    name = run["run"]
    next_commands = [f"submit {name}" if run["submission"] else f"predict {name} IMAGES.csv"]
    if run["validation_count"]:
        next_commands.append(f"evaluate {name}")
    output.print_next_steps(workspace, *next_commands)


@register_command(_print_new_run)
def train(
    workspace: Path,
    preset: PresetOption = None,
    recipe: Annotated[Path | None, Option(metavar="FILE", help="A TOML recipe, or a run's recipe.json.")] = None,
    data: Annotated[Path | None, Option(metavar="SOURCE", help="Labeled images: CSV, IDX, directory or zip.")] = None,
    test: Annotated[Path | None, Option(metavar="SOURCE", help="Images to predict, instead of data/test.csv.")] = None,
    name: NameOption = None,
    seed: Annotated[int | None, Option(metavar="N", help="The same as --set seed=N.")] = None,
    settings: SettingsOption = None,
    minutes: Annotated[float | None, Option(metavar="M", help="Fit the whole command into this time.")] = None,
    resume: Annotated[bool, Option("--resume", help="Continue an interrupted run.")] = False,
) -> "RunSummary":
    """Train a run, and write its submission."""
    return api.train(
        preset,
        recipe=recipe,
        data=data,
        test=test,
        name=name,
        seed=seed,
        settings=parse_settings(settings),
        minutes=minutes,
        resume=resume,
        workspace=workspace,
        progress=TerminalProgress(),
        started=START_TIME,
    )


def _print_ensemble(run: "EnsembleSummary", workspace: Path) -> None:
    rows: list[list[str | None]] = [
        [member["run"], f"{member['weight']:.2f}", f"{member['temperature']:.2f}"] for member in run["members"]
    ]
    rows += [[name, "left out", None] for name in run["left_out"]]
    output.print_table(["Member", "Weight", "Temperature"], rows)
    _print_new_run(run, workspace)


@register_command(_print_ensemble)
def ensemble(
    workspace: Path, runs: Annotated[list[str], Argument(help="Two or more runs.")], name: NameOption = None
) -> "EnsembleSummary":
    """Combine runs into a new one."""
    return api.ensemble(runs, name, workspace=workspace)


def _describe_training_check(diagnostics: "Diagnostics") -> str:
    loss_check = diagnostics.get("loss_check")
    if loss_check is None:
        return "failed"
    speed = f"{diagnostics['images_per_second']:,.0f} images per second with the preset fast"
    if not loss_check["matches"]:
        return f"{speed}, but the loss is wrong"
    return f"{speed}, loss {loss_check['loss']:.3f} (CPU in float32: {loss_check['cpu_loss']:.3f})"


def _print_diagnostics(diagnostics: "Diagnostics", workspace: Path) -> None:
    print(f"kaggle-digits {diagnostics['version']}")
    if device := diagnostics.get("training"):
        xla_support = "works here" if diagnostics["xla_works"] else "does not work here"
        xla_default = "on" if diagnostics["xla"] else "off"
        names = device["name"] if device["gpu_count"] == 1 else f"{device['gpu_count']} x {device['name']}"
        output.print_fields(
            {
                "Libraries": ", ".join(f"{name} {version}" for name, version in diagnostics["versions"].items()),
                "Device": f"{names}, in {device['precision']}",
                "XLA": f"{xla_support}, and is {xla_default} by default",
                "Training": _describe_training_check(diagnostics),
            }
        )
    credentials = diagnostics["credentials"]
    image_counts = diagnostics["data"] or {}
    output.print_fields(
        {
            "Competition": diagnostics["competition"],
            "Credentials": f"{credentials} (not tried)" if credentials else "none",
            "Data": ", ".join(f"{count:,} {stem} images" for stem, count in image_counts.items()) or "none",
        }
    )
    for advice in diagnostics["advice"]:
        print(f"\n{advice}")


@register_command(_print_diagnostics)
def doctor(workspace: Path) -> "Diagnostics":
    """Train a few steps on the device, and show its speed, the credentials and the data."""
    return api.doctor(workspace=workspace)
