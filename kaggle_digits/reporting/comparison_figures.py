"""The figures that compare several runs."""

from collections.abc import Iterator, Sequence
from functools import partial

from kaggle_digits.evaluation.disagreements import DatasetPredictions, find_disagreements
from kaggle_digits.evaluation.history import get_network_histories
from kaggle_digits.evaluation.run_analysis import RunAnalysis
from kaggle_digits.reporting.charts.classification import draw_accuracy_intervals
from kaggle_digits.reporting.figure_spec import MAX_GRID_IMAGES, FigureSpec, ImageGrid, describe_grid_selection
from kaggle_digits.reporting.plotting import PALETTE
from kaggle_digits.reporting.run_figures import iter_training_figures

MAX_CHARTED_RUNS = len(PALETTE)


def list_comparison_figures(analyses: Sequence[RunAnalysis]) -> list[FigureSpec]:
    """Return the figures that compare the first MAX_CHARTED_RUNS of `analyses`. This draws nothing."""
    analyses = analyses[:MAX_CHARTED_RUNS]
    specs = []

    metrics_by_run = {analysis.name: analysis.metrics for analysis in analyses}
    if any(metrics_by_run.values()):
        description = "Each run on its validation images. The bar is the 95% interval: how far luck could move the dot."
        draw = partial(draw_accuracy_intervals, metrics_by_run)
        specs.append(FigureSpec("accuracies", "Accuracy and its interval", description, draw))

    # An ensemble has an empty entry, so that each run has the same colour in every chart.
    specs += iter_training_figures({analysis.name: get_network_histories(analysis.run) for analysis in analyses})

    validation_predictions = [analysis.get_validation_predictions() for analysis in analyses]
    specs += _iter_disagreement_figures("disagreements", "validation", validation_predictions)
    test_predictions = [analysis.load_test_predictions() for analysis in analyses]
    specs += _iter_disagreement_figures("test_disagreements", "test", test_predictions)
    return specs


def _iter_disagreement_figures(
    name: str, split: str, all_predictions: Sequence[DatasetPredictions | None]
) -> Iterator[FigureSpec]:
    """Yield a grid of the images on which the runs disagree, if there are any."""
    disagreements = find_disagreements([predictions for predictions in all_predictions if predictions])
    if disagreements is None:
        return
    dataset = disagreements.dataset
    pixels = dataset.pixels[:MAX_GRID_IMAGES]

    captions = []
    for index in range(len(pixels)):
        heading = (
            f"id {dataset.ids[index]}" if dataset.labels is None else f"is {dataset.classes[dataset.labels[index]]}"
        )
        lines = [f"{run_name}: {classes[index]}" for run_name, classes in disagreements.predicted_classes.items()]
        captions.append([heading, *lines])

    selection = describe_grid_selection(len(dataset), f"{split} images with different predictions")
    description = (
        f"{selection}, among the {disagreements.shared_count:,} that these runs share, "
        "starting with the highest confidence."
    )
    yield FigureSpec(name, f"Where they disagree: {split} images", description, ImageGrid(pixels, captions))
