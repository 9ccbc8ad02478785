"""The report as one HTML page, which embeds its styles and images and has no script."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib import resources

from markupsafe import Markup

from kaggle_digits import __version__
from kaggle_digits.config.model_summary import LayerSummary, summarize_model
from kaggle_digits.config.recipe import Recipe
from kaggle_digits.evaluation import comparison
from kaggle_digits.evaluation.perturbations import CURVES, SWEEPS
from kaggle_digits.evaluation.run_analysis import RunAnalysis
from kaggle_digits.metrics.significance import SIGNIFICANCE_LEVEL
from kaggle_digits.reporting.comparison_figures import MAX_CHARTED_RUNS, list_comparison_figures
from kaggle_digits.reporting.figure_spec import FigureSpec
from kaggle_digits.reporting.run_figures import list_run_figures
from kaggle_digits.reporting.templating import load_template

MAX_DETAILED_RUNS = 5  # Later runs appear only in the comparison.
MAIN_RECIPE_KEYS = ("epochs", "batch_size", "optimizer", "learning_rate")
HIDDEN_RECIPE_KEYS = ("network", "variants", "pace")


@dataclass(frozen=True)
class RecipeSetting:
    key: str
    value: object
    description: str
    is_highlighted: bool  # It is a main key, or differs from its default.


@dataclass(frozen=True)
class RunSection:
    """The values that `run.html.jinja` shows."""

    analysis: RunAnalysis
    figures: dict[str, FigureSpec]
    settings: list[RecipeSetting]  # Empty for an ensemble.
    networks: list[list[LayerSummary]]  # The layers of each architecture. Empty for an ensemble.


def render_report(analyses: Sequence[RunAnalysis]) -> str:
    """Return the page.

    Args:
        analyses: One for each run. With several, the page begins with a comparison against the first.
    """
    comparison_rows = []
    comparison_figures = []
    if len(analyses) > 1:
        comparison_rows = comparison.compare_runs([analysis.run for analysis in analyses])
        comparison_figures = list_comparison_figures(analyses)
    stylesheet = (resources.files(__package__) / "templates/report.css").read_text(encoding="utf-8")
    return load_template("report").render(
        analyses=analyses,
        sections=[_create_section(analysis) for analysis in analyses[:MAX_DETAILED_RUNS]],
        comparison_rows=comparison_rows,
        comparison_figures=comparison_figures,
        run_limit_message=_describe_run_limit(len(analyses)),
        curve_names=list(CURVES),
        sweep_names=list(SWEEPS),
        significance_level=SIGNIFICANCE_LEVEL,
        stylesheet=Markup(stylesheet),
        version=__version__,
    )


def list_omissions(analyses: Sequence[RunAnalysis]) -> list[str]:
    """Return a message for each thing that the report on `analyses` leaves out, with the reason."""
    messages = [message for analysis in analyses[:MAX_DETAILED_RUNS] for message in analysis.list_omissions()]
    if run_limit_message := _describe_run_limit(len(analyses)):
        messages.append(run_limit_message)
    return messages


def _describe_run_limit(run_count: int) -> str | None:
    if run_count <= MAX_DETAILED_RUNS:
        return None
    message = f"Of {run_count} runs, the first {MAX_DETAILED_RUNS} are shown in full"
    if run_count > MAX_CHARTED_RUNS:
        message += f", and the first {MAX_CHARTED_RUNS} in the charts"
    return f"{message}. The table has all."


def _create_section(analysis: RunAnalysis) -> RunSection:
    figures = {spec.name: spec for spec in list_run_figures(analysis)}
    recipe = analysis.run.recipe
    if recipe is None:
        return RunSection(analysis, figures, settings=[], networks=[])
    networks = [
        summarize_model(architecture, analysis.run.record.shape, len(analysis.classes))
        for architecture in recipe.get_architectures()
    ]
    return RunSection(analysis, figures, _list_settings(recipe), networks)


def _list_settings(recipe: Recipe) -> list[RecipeSetting]:
    defaults = {key: value for key, value, _ in Recipe(network=()).describe_keys()}
    return [
        RecipeSetting(key, value, description, is_highlighted=key in MAIN_RECIPE_KEYS or value != defaults[key])
        for key, value, description in recipe.describe_keys()
        if key not in HIDDEN_RECIPE_KEYS
    ]
