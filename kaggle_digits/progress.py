"""Progress reports of long-running operations."""

import sys
import time
from typing import TypedDict

from kaggle_digits.utils.formatting import format_duration

SECONDS_BETWEEN_LINES = 10
TRIAL_METRIC_COLUMNS = ("Log-loss", "Errors", "Training")
TRIAL_COLUMNS = ("Trial", "State", *TRIAL_METRIC_COLUMNS, "Note")
UNFINISHED_TRIAL_STATES = ("RUNNING", "WAITING")

ParamValue = bool | int | float | str


class TrialSummary(TypedDict):
    """The keys that `search` returns for a trial."""

    number: int
    state: str  # The name of an Optuna `TrialState`.
    params: dict[str, ParamValue]
    value: float | None  # The calibrated validation log-loss.
    errors: int | None  # The number of misclassified validation images.
    train_seconds: float | None
    base: bool  # Whether the trial trains the base recipe.
    problem: str | None  # Why the trial failed.


class Progress:
    """Prints plain lines to standard error, which suits logs and notebooks. Subclass it to change the display."""

    def __init__(self) -> None:
        self._start_time: float | None = None
        self._start_fraction = 0.0
        self._last_line_time = 0.0
        self._reported_trial_numbers: set[int] | None = None

    def say(self, text: str) -> None:
        """Print one message."""
        print(text, file=sys.stderr, flush=True)

    def advance(self, fraction: float, text: str) -> None:
        """Estimate the remaining time, and pass it to `show`.

        Args:
            fraction: The completed fraction of the operation, from 0 to 1.
            text: Describes the current step.
        """
        now = time.monotonic()
        if self._start_time is None:
            self._start_time = self._last_line_time = now
            self._start_fraction = fraction
        remaining_seconds = None
        if fraction > self._start_fraction:
            remaining_seconds = (now - self._start_time) * (1 - fraction) / (fraction - self._start_fraction)
        self.show(fraction, text, remaining_seconds)

    def show(self, fraction: float, text: str, remaining_seconds: float | None) -> None:
        """Print a progress line, at most once in `SECONDS_BETWEEN_LINES`.

        Args:
            fraction: The completed fraction of the operation, from 0 to 1.
            text: Describes the current step.
            remaining_seconds: None until it can be estimated.
        """
        if remaining_seconds is not None and time.monotonic() - self._last_line_time >= SECONDS_BETWEEN_LINES:
            self._last_line_time = time.monotonic()
            self.say(f"{fraction:4.0%}  {text}, {format_duration(remaining_seconds)} left")

    def trials(self, title: str, trials: list[TrialSummary]) -> None:
        """Print a line for each trial that has ended since the previous call. The first call prints nothing.

        Args:
            title: The study's name and trial count, for a subclass that draws a table.
            trials: All trials of the study.
        """
        ended_trials = [trial for trial in trials if trial["state"] not in UNFINISHED_TRIAL_STATES]
        if self._reported_trial_numbers is not None:
            for trial in ended_trials:
                if trial["number"] not in self._reported_trial_numbers:
                    self.say(_format_trial_line(trial))
        self._reported_trial_numbers = {trial["number"] for trial in ended_trials}

    def finish(self) -> None:
        """End the current operation, so that the object can report another."""
        self._start_time = None
        self._reported_trial_numbers = None


class Silent(Progress):
    """Prints nothing."""

    def say(self, text: str) -> None:
        pass


def format_trial_cells(trial: TrialSummary) -> list[str]:
    """Return the text of `trial` for each of `TRIAL_COLUMNS`. An unknown value is empty."""
    note = "base recipe" if trial["base"] else ""
    return [
        str(trial["number"]),
        trial["state"].lower(),
        _format_optional("{:.5f}", trial["value"]),
        _format_optional("{}", trial["errors"]),
        _format_optional("{:.1f} s", trial["train_seconds"]),
        trial["problem"] or note,
    ]


def _format_optional(template: str, value: float | None) -> str:
    return "" if value is None else template.format(value)


def _format_trial_line(trial: TrialSummary) -> str:
    number, state, *metric_cells, note = format_trial_cells(trial)
    parts = [state]
    for column, cell in zip(TRIAL_METRIC_COLUMNS, metric_cells, strict=True):
        if cell:
            parts.append(f"{column.lower()} {cell}")
    if note:
        parts.append(note)
    return f"Trial {number}: {', '.join(parts)}"
