import io

import pytest
from PIL import Image

import kaggle_digits as kd


@pytest.fixture
def figures(trained_workspace):
    return kd.figures("one", workspace=trained_workspace)


def test_confusion_figure_shows_the_runs_matrix(figures, trained_workspace):
    drawn_matrix = sum(image.get_array().filled(0) for image in figures["confusion"].axes[0].images)
    assert drawn_matrix.tolist() == kd.evaluate("one", workspace=trained_workspace)["confusion"]


@pytest.mark.parametrize("name", ["confusion", "mistakes"])
def test_figure_has_a_notebook_representation(figures, name):
    assert Image.open(io.BytesIO(figures[name]._repr_png_())).width > 400


def test_unknown_name_raises_with_the_available_names(figures):
    with pytest.raises(KeyError, match="only classes, samples"):
        figures["confusio"]
