"""The options and output of `report`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import kaggle_digits as api
from kaggle_digits.cli import output
from kaggle_digits.cli.app import register_command

if TYPE_CHECKING:
    from kaggle_digits.api.report import ReportResult


def _print_report_result(result: "ReportResult", workspace: Path) -> None:
    for message in result["left_out"]:
        print(output.to_plain_text(message))
    # Several runs may suspect the same label.
    suspect_count = len({(suspect["row"], suspect["id"]) for suspect in result["suspects"]})
    if suspect_count:
        print(f"Training labels that may be wrong: {suspect_count:,}. The report shows them, and --json lists them.")
    print(f"Wrote the report to {output.shorten_path(result['report'])}. Open it in a browser:")
    print(f"  {Path(result['report']).as_uri()}")


@register_command(_print_report_result)
def report(
    workspace: Path,
    runs: Annotated[list[str] | None, Argument(metavar="[RUN]...", help="By default the latest run.")] = None,
    out: Annotated[Path | None, Option(metavar="FILE", help="By default report.html in the workspace.")] = None,
    probes: Annotated[bool, Option(help="Test robustness, which loads the model.")] = True,
) -> "ReportResult":
    """Write a web page that shows what runs have learned, and where they fail."""
    return api.report(runs, out, probes=probes, workspace=workspace)
