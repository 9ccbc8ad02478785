"""The progress bar and the live table of trials."""

from rich import progress
from rich.console import Console, Group
from rich.live import Live

from kaggle_digits.cli import output
from kaggle_digits.progress import TRIAL_COLUMNS, Progress, TrialSummary, format_trial_cells
from kaggle_digits.utils.formatting import format_duration

RECENT_TRIAL_COUNT = 10
BAR_WIDTH = 30


class TerminalProgress(Progress):
    """Draws a bar or a table if standard error is a terminal, and otherwise prints plain lines."""

    def __init__(self) -> None:
        super().__init__()
        self._console = Console(stderr=True)
        self._bar: progress.Progress | None = None
        self._live_table: Live | None = None

    def show(self, fraction: float, text: str, remaining_seconds: float | None) -> None:
        if not self._console.is_terminal:
            super().show(fraction, text, remaining_seconds)
            return
        if self._bar is None:
            self._bar = progress.Progress(
                progress.BarColumn(BAR_WIDTH),
                progress.TaskProgressColumn(),
                progress.TextColumn("{task.description}"),
                console=self._console,
                transient=True,
                refresh_per_second=4,
            )
            self._bar.add_task("", total=1)
            self._bar.start()
        if remaining_seconds is not None:
            text = f"{format_duration(remaining_seconds)} left, {text}"
        self._bar.update(self._bar.task_ids[0], completed=fraction, description=text)

    def trials(self, title: str, trials: list[TrialSummary]) -> None:
        if not self._console.is_terminal:
            super().trials(title, trials)
            return
        if self._live_table is None:
            self._live_table = Live(console=self._console, transient=True, auto_refresh=False)
            self._live_table.start()
        table = output.build_table(TRIAL_COLUMNS, _format_trial_rows(trials))
        self._live_table.update(Group(output.to_rich_text(title), table), refresh=True)

    def finish(self) -> None:
        super().finish()
        if self._live_table:
            self._live_table.stop()
            self._live_table = None
        if self._bar:
            self._bar.stop()
            self._bar = None


def rank_trial_summaries(trials: list[TrialSummary]) -> list[TrialSummary]:
    """Return the complete trials in order of increasing log-loss."""
    complete_trials = [trial for trial in trials if trial["state"] == "COMPLETE"]
    return sorted(complete_trials, key=lambda trial: trial["value"] or 0)


def _format_trial_rows(trials: list[TrialSummary]) -> list[list[str]]:
    """Return the rows of the best trial, the base recipe's trial and the most recent trials."""
    best_trial = next(iter(rank_trial_summaries(trials)), None)
    rows = []
    for trial in trials:
        is_recent = trial["number"] >= len(trials) - RECENT_TRIAL_COUNT
        if trial is best_trial or trial["base"] or is_recent:
            *cells, note = format_trial_cells(trial)
            if trial is best_trial and not note:
                note = "best"
            rows.append([*cells, note])
    return rows
