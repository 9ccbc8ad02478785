"""The figures of a study."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import optuna
from optuna.trial import FrozenTrial, TrialState

from kaggle_digits.reporting import plotting
from kaggle_digits.reporting.plotting import BLUE, GRAY, ORANGE
from kaggle_digits.tuning.trials import find_pareto_front, get_log_loss, get_train_seconds, rank_trials, read_attributes

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

LOSS_AXIS_LABEL = "Calibrated validation log-loss"
LOSS_EPSILON = 1e-6  # Keeps the logarithm of a loss finite.
MAX_LINEAR_LOSS_RATIO = 3  # Of the highest loss to the lowest. Above it, the loss axis is logarithmic.
STOPPED_TRIAL_MARKERS = ((TrialState.PRUNED, "|", "Pruned"), (TrialState.FAIL, "x", "Failed"))
STOPPED_TRIAL_HEIGHT = 0.98  # As a fraction of the axes.


def save_study_figures(study: optuna.Study, output_directory: Path) -> list[Path]:
    """Save the history, the Pareto front and, given enough trials, the parameter importances.

    Args:
        study: The study to plot.
        output_directory: Where to write the PNG files.

    Returns:
        The paths of the files. There are none until a trial is complete.
    """
    trials = study.get_trials(deepcopy=False)
    complete_trials = rank_trials(trials)
    if not complete_trials:
        return []
    figures = {"history": _plot_history(trials), "pareto": _plot_pareto_front(complete_trials)}
    importances = _compute_importances(study, complete_trials)
    if importances is not None:
        figures["importances"] = _plot_importances(importances, len(complete_trials))
    paths = []
    for name, figure in figures.items():
        path = output_directory / f"{name}.png"
        plotting.save_figure(figure, path)
        paths.append(path)
    return paths


def _scatter_losses(axes: "Axes", x_values: np.ndarray, complete_trials: list[FrozenTrial]) -> None:
    from matplotlib import ticker

    losses = np.array([max(get_log_loss(trial), LOSS_EPSILON) for trial in complete_trials])
    base_mask = np.array([read_attributes(trial).base for trial in complete_trials])
    axes.scatter(x_values[~base_mask], losses[~base_mask], s=18, c=BLUE, label="Complete")
    axes.scatter(x_values[base_mask], losses[base_mask], s=70, c=ORANGE, marker="D", label="Base recipe", zorder=3)
    if losses.max() > MAX_LINEAR_LOSS_RATIO * losses.min():
        axes.set_yscale("log")
        axes.yaxis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5)))
        axes.yaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_minor_formatter(ticker.NullFormatter())


def _plot_history(trials: list[FrozenTrial]) -> "Figure":
    figure = plotting.create_figure()
    axes = figure.subplots()
    complete_trials = [trial for trial in trials if trial.state == TrialState.COMPLETE]
    numbers = np.array([trial.number for trial in complete_trials], float)
    _scatter_losses(axes, numbers, complete_trials)
    plotting.label_axes(axes, "Trials in order", "Trial", LOSS_AXIS_LABEL)

    best_losses = np.minimum.accumulate([get_log_loss(trial) for trial in complete_trials])
    axes.step([*numbers, trials[-1].number], [*best_losses, best_losses[-1]], BLUE, where="post", label="Best so far")
    for state, marker, label in STOPPED_TRIAL_MARKERS:
        stopped_numbers = [trial.number for trial in trials if trial.state == state]
        if stopped_numbers:
            heights = [STOPPED_TRIAL_HEIGHT] * len(stopped_numbers)
            axes.plot(stopped_numbers, heights, marker, c=GRAY, transform=axes.get_xaxis_transform(), label=label)
    axes.locator_params(axis="x", integer=True)
    figure.legend(loc="outside lower center", ncols=5, frameon=False)
    return figure


def _plot_pareto_front(complete_trials: list[FrozenTrial]) -> "Figure":
    figure = plotting.create_figure()
    axes = figure.subplots()
    _scatter_losses(axes, np.array([get_train_seconds(trial) for trial in complete_trials]), complete_trials)
    plotting.label_axes(axes, "Log-loss against training time", "Training, seconds", LOSS_AXIS_LABEL)

    front = find_pareto_front(complete_trials)
    front_seconds = [get_train_seconds(trial) for trial in front]
    front_losses = [get_log_loss(trial) for trial in front]
    axes.step(front_seconds, front_losses, BLUE, label="Pareto front, by trial")
    for trial, seconds, loss in zip(front, front_seconds, front_losses, strict=True):
        axes.annotate(
            str(trial.number), (seconds, loss), (-4, -4), textcoords="offset points", ha="right", va="top", size=8
        )
    axes.margins(0.08)
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
    return figure


def _compute_importances(study: optuna.Study, complete_trials: list[FrozenTrial]) -> dict[str, float] | None:
    """Return each varied parameter's fraction of the variance, or None if the trials have no variance."""
    varied_keys = {
        key
        for trial in complete_trials
        for key, distribution in trial.distributions.items()
        if not distribution.single()
    }
    distinct_losses = {get_log_loss(trial) for trial in complete_trials if varied_keys <= trial.params.keys()}
    if not varied_keys or len(distinct_losses) < 2:
        return None
    try:
        return optuna.importance.get_param_importances(
            study,
            evaluator=optuna.importance.FanovaImportanceEvaluator(n_trees=32, seed=0),
            params=sorted(varied_keys),
            target=lambda trial: float(np.log(get_log_loss(trial) + LOSS_EPSILON)),
        )
    except RuntimeError:  # The losses differ too little for a tree to split, or only between equal parameters.
        return None


def _plot_importances(importances: dict[str, float], trial_count: int) -> "Figure":
    figure = plotting.create_figure(height=1.4 + 0.25 * len(importances))
    axes = figure.subplots()
    axes.barh(list(reversed(importances)), list(reversed(importances.values())), color=BLUE)
    title = f"Parameter importances in {trial_count} complete trials"
    plotting.label_axes(axes, title, "Fraction of the variance (fANOVA)", "")
    return figure
