"""The commands that show what runs have learned, and where they fail."""

from collections import Counter
from collections.abc import Sequence
from typing import TypedDict

from kaggle_digits.api.arguments import StrPath
from kaggle_digits.api.output_kinds import REPORT
from kaggle_digits.api.output_paths import check_output_path
from kaggle_digits.competition.ledger import Ledger
from kaggle_digits.errors import DigitsError
from kaggle_digits.evaluation.run_analysis import CurveRow, RunAnalysis, SuspectLabel, SweepRow
from kaggle_digits.progress import Progress
from kaggle_digits.reporting.figure_collection import Figures
from kaggle_digits.reporting.html_report import MAX_DETAILED_RUNS, render_report
from kaggle_digits.store import run_store
from kaggle_digits.store.run import Run
from kaggle_digits.store.workspace import Workspace
from kaggle_digits.utils import files

DEFAULT_REPORT_FILE = "report.html"
MAX_PROBE_BUDGETS = 2  # For a whole report. More runs than this divide it equally.

RunNames = StrPath | Sequence[StrPath] | None


class ReportResult(TypedDict):
    report: str  # The page's path.
    runs: list[str]
    suspects: list[SuspectLabel]
    robustness: list[CurveRow | SweepRow]
    left_out: list[str]


def report(
    runs: RunNames = None,
    out: StrPath | None = None,
    *,
    probes: bool = True,
    workspace: StrPath = ".",
    progress: Progress | None = None,
) -> ReportResult:
    """Write one self-contained HTML page about runs.

    Args:
        runs: One or more run names or directories. By default the latest run.
        out: Where to write the page. By default report.html in the workspace.
        probes: Whether to measure robustness, which loads the models.
        workspace: The workspace's directory.
        progress: Receives status messages. By default they are printed to standard error.
    """
    active_workspace = Workspace(workspace)
    progress = progress or Progress()
    analyses = _create_analyses(active_workspace, runs, use_probes=probes)
    output_path = check_output_path(out or active_workspace.root / DEFAULT_REPORT_FILE, REPORT, active_workspace)
    assert output_path

    probe_rows = []
    for analysis in analyses[:MAX_DETAILED_RUNS]:
        if analysis.probe_model:
            progress.say(f"Probing {analysis.name}.")
            probe_rows += analysis.list_probe_rows()
    files.write_text(output_path, render_report(analyses))
    report_figures = Figures(analyses)
    return ReportResult(
        report=str(output_path.absolute()),
        runs=[analysis.name for analysis in analyses],
        suspects=report_figures.suspects,
        robustness=probe_rows,
        left_out=report_figures.left_out,
    )


def figures(runs: RunNames = None, *, workspace: StrPath = ".") -> Figures:
    """Return the report's matplotlib figures by name, and its data as `.suspects` and `.robustness`.

    Args:
        runs: One or more run names or directories. By default the latest run.
        workspace: The workspace's directory.
    """
    return Figures(_create_analyses(Workspace(workspace), runs, use_probes=True))


def _create_analyses(workspace: Workspace, run_names: RunNames, *, use_probes: bool) -> list[RunAnalysis]:
    runs = _find_distinct_runs(workspace, run_names)
    public_scores = Ledger(workspace.submissions_directory).get_public_scores(runs)
    detailed_count = min(len(runs), MAX_DETAILED_RUNS)
    budget_fraction = min(1, MAX_PROBE_BUDGETS / detailed_count) if use_probes else 0

    name_counts = Counter(run.name for run in runs)
    analyses = []
    for number, (run, public_score) in enumerate(zip(runs, public_scores, strict=True), 1):
        unique_name = run.name if name_counts[run.name] == 1 else f"{run.name} ({number})"
        analyses.append(RunAnalysis(workspace, run, unique_name, public_score, budget_fraction))
    return analyses


def _find_distinct_runs(workspace: Workspace, run_names: RunNames) -> list[Run]:
    """Return the named runs without repeats, or the latest run if none is named."""
    if isinstance(run_names, StrPath):
        run_names = [run_names]
    if run_names:
        runs = [run_store.find_run(workspace.runs_directory, str(name)) for name in run_names]
        return list({run.directory.resolve(): run for run in runs}.values())
    all_runs = run_store.list_runs(workspace.runs_directory)
    if not all_runs:
        raise DigitsError(
            f"There is no run to report on in {workspace.runs_directory}. Make one with `kaggle-digits train`."
        )
    return all_runs[-1:]
