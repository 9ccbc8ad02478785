import numpy as np
import pytest

from kaggle_digits.metrics.confusion import summarize_confusion_matrix
from kaggle_digits.reporting.charts.classification import (
    draw_class_distribution,
    draw_class_metrics,
    draw_confusion_matrix,
)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("class_count", [2, 25, 100])
def test_labels_leave_room_for_the_data_with_any_class_count(class_count):
    classes = [f"a rather long name {number}" for number in range(class_count)]
    matrix = np.random.default_rng(0).poisson(0.3, (class_count, class_count)) + 50 * np.eye(class_count, dtype=int)
    for figure in (
        draw_confusion_matrix(matrix, classes),
        draw_class_distribution(classes, matrix.sum(axis=0)),
        draw_class_metrics(summarize_confusion_matrix(matrix, classes)["per_class"]),
    ):
        figure.draw_without_rendering()
        assert figure.axes[0].get_position().width > 0.5
