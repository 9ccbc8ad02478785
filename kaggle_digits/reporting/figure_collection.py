"""A report's figures and numbers, for Python programs and notebooks."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

from matplotlib.figure import Figure

from kaggle_digits.evaluation.run_analysis import CurveRow, RunAnalysis, SuspectLabel, SweepRow
from kaggle_digits.reporting.comparison_figures import list_comparison_figures
from kaggle_digits.reporting.figure_spec import FigureSpec
from kaggle_digits.reporting.html_report import MAX_DETAILED_RUNS, list_omissions
from kaggle_digits.reporting.run_figures import list_run_figures
from kaggle_digits.reporting.templating import load_template


class Figures(Mapping[str, Figure]):
    """Matplotlib figures by name, each drawn on look-up. A notebook shows one figure, or all with their descriptions.

    Args:
        analyses: One for each run. With several, a run's own figures are named like `first/confusion`.
    """

    def __init__(self, analyses: Sequence[RunAnalysis]) -> None:
        self._analyses = analyses
        self._detailed_analyses = analyses[:MAX_DETAILED_RUNS]

    @cached_property
    def _specs(self) -> dict[str, FigureSpec]:
        if len(self._analyses) == 1:
            return {spec.name: spec for spec in list_run_figures(self._analyses[0])}
        specs = {spec.name: spec for spec in list_comparison_figures(self._analyses)}
        for analysis in self._detailed_analyses:
            specs |= {f"{analysis.name}/{spec.name}": spec for spec in list_run_figures(analysis)}
        return specs

    def __getitem__(self, name: str) -> Figure:
        if name not in self:
            raise KeyError(" ".join([f"There is no figure {name!r}, only {', '.join(self)}.", *self.left_out]))
        return self._specs[name].draw()

    def __contains__(self, name: object) -> bool:
        return name in self._specs

    def __iter__(self) -> Iterator[str]:
        return iter(self._specs)

    def __len__(self) -> int:
        return len(self._specs)

    def __repr__(self) -> str:
        return f"Figures({', '.join(self)})"

    def _repr_html_(self) -> str:
        return load_template("notebook").render(figures=self._specs, omissions=self.left_out)

    @property
    def suspects(self) -> list[SuspectLabel]:
        """The labels that may be wrong. Within each run, the most probable error is first."""
        return [suspect for analysis in self._detailed_analyses for suspect in analysis.suspects]

    @property
    def robustness(self) -> list[CurveRow | SweepRow]:
        """The data of the probes' charts."""
        return [row for analysis in self._detailed_analyses for row in analysis.list_probe_rows()]

    @property
    def left_out(self) -> list[str]:
        """A message for each thing that cannot be shown, with the reason."""
        return list_omissions(self._analyses)
