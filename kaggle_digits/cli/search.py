"""Options and output of the commands in `api.search`."""

import shlex
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import kaggle_digits as api
from kaggle_digits.cli import START_TIME, output
from kaggle_digits.cli.app import register_command
from kaggle_digits.cli.terminal_progress import TerminalProgress, rank_trial_summaries
from kaggle_digits.progress import TRIAL_COLUMNS, ParamValue, TrialSummary, format_trial_cells

if TYPE_CHECKING:
    from kaggle_digits.api.search import DashboardResult, SearchResult
    from kaggle_digits.tuning.rescoring import RescoredTrial

BEST_TRIAL_COUNT = 5
LABELS_BY_STATE = {"COMPLETE": "complete", "PRUNED": "pruned", "FAIL": "failed", "RUNNING": "running elsewhere"}

StorageOption = Annotated[str | None, Option(metavar="URL", help="A PostgreSQL database that machines share.")]


def _print_search_result(result: "SearchResult", workspace: Path) -> None:
    counts_by_state = Counter(trial["state"] for trial in result["trials"])
    counts = [f"{counts_by_state[state]} {label}" for state, label in LABELS_BY_STATE.items() if counts_by_state[state]]
    print(f"\nStudy {result['study']}: {', '.join(counts) or 'no trials'}")
    if not result["best"]:
        print("No trial is complete yet. Give the study more trials or more time.")
        return
    _print_best_trials(result["trials"], result["pareto"])
    if not result["best"]["base"]:
        _print_params(result["best"], result["trials"])
    print("\nFigures:")
    for path in result["pictures"]:
        print(f"  {output.shorten_path(path)}")
    if result["rescored"]:
        _print_promotion(result, result["rescored"], workspace)
    else:
        print("\nThe best trial's score is optimistic. Add --promote 3 to rescore the best and train them in full.")


def _print_best_trials(trials: list[TrialSummary], pareto_numbers: list[int] | None) -> None:
    """Print the Pareto front, or else the best trials, together with the base recipe's trial."""
    ranked_trials = rank_trial_summaries(trials)
    if pareto_numbers:
        print("\nThe Pareto front:")
        shown_numbers = pareto_numbers
    else:
        print("\nThe best:")
        shown_numbers = [trial["number"] for trial in ranked_trials[:BEST_TRIAL_COUNT]]
    rows = [format_trial_cells(trial) for trial in ranked_trials if trial["number"] in shown_numbers or trial["base"]]
    output.print_table(TRIAL_COLUMNS, rows)


def _print_params(best_trial: TrialSummary, trials: list[TrialSummary]) -> None:
    """Print the best trial's parameter values beside the base recipe's."""
    base_params = next((trial["params"] for trial in trials if trial["base"] and trial["params"]), {})
    rows = [
        [key, _format_param(value), _format_param(base_params.get(key))] for key, value in best_trial["params"].items()
    ]
    print()
    output.print_table(["Key", f"Trial {best_trial['number']}", "Base"], rows)


def _format_param(value: ParamValue | None) -> object:
    return f"{value:.3g}" if isinstance(value, float) else value


def _print_promotion(result: "SearchResult", rescored_rows: "list[RescoredTrial]", workspace: Path) -> None:
    base, *candidates = rescored_rows
    print(f"\nRescored with new seeds and other validation images ({base['count']:,} predictions):")
    rows: list[list[object]] = [
        ["base", base["log_loss"], base["errors"], f"{base['train_seconds']:.1f} s", None, None]
    ]
    for row in candidates:
        gain = f"{row['gain']:+.5f} ± {row['noise']:.5f}"
        rows.append([row["trial"], row["log_loss"], row["errors"], f"{row['train_seconds']:.1f} s", gain, row["run"]])
    output.print_table(["Trial", "Log-loss", "Errors", "Training", "Gain ± noise", "Run"], rows)

    winner = candidates[0]
    comparison = "is better than the base recipe" if result["better"] else "is not better than the base beyond noise"
    print(f"\nThe winner, trial {winner['trial']}, {comparison}.")
    recipe_path = output.shorten_path(result["recipe"]) or ""
    output.print_fields({"Recipe": recipe_path, "Ensemble": result["ensemble"]})
    output.print_next_steps(
        workspace, f"evaluate {result['ensemble'] or winner['run']}", f"train --recipe {shlex.quote(recipe_path)}"
    )


@register_command(_print_search_result)
def search(
    workspace: Path,
    study: Annotated[
        str | None, Argument(help="A TOML file, or its name in studies/; by default a built-in one.")
    ] = None,
    trials: Annotated[int | None, Option(metavar="N", help="The study's total of complete and pruned trials.")] = None,
    minutes: Annotated[float | None, Option(metavar="M", help="Stop searching after this time.")] = None,
    workers: Annotated[int | None, Option(metavar="N", help="Processes; by default one, or one for each GPU.")] = None,
    storage: StorageOption = None,
    promote: Annotated[int, Option(metavar="K", help="Rescore the best K, and train them in full.")] = 0,
    name: Annotated[
        str | None, Option("--name", metavar="NAME", help="The study's name; by default its file's.")
    ] = None,
    data: Annotated[Path | None, Option(metavar="SOURCE", help="Labeled images, instead of the study's.")] = None,
) -> "SearchResult":
    """Search for a better recipe with Optuna. The same command resumes."""
    return api.search(
        study,
        trials=trials,
        minutes=minutes,
        workers=workers,
        storage=storage,
        promote=promote,
        name=name,
        data=data,
        workspace=workspace,
        progress=TerminalProgress(),
        started=START_TIME,
    )


@register_command(lambda result, workspace: None)
def dashboard(
    workspace: Path,
    study: Annotated[str | None, Argument(help="A study's name or file; by default the latest.")] = None,
    storage: StorageOption = None,
    port: Annotated[int, Option(metavar="N", min=1, max=65535, help="The port on 127.0.0.1.")] = 8080,
) -> "DashboardResult":
    """Show a study in optuna-dashboard."""
    return api.dashboard(study, storage=storage, port=port, workspace=workspace)
