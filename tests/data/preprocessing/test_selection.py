import pytest
from PIL import Image

from kaggle_digits.data.preprocessing.preprocessor import Preprocessor
from kaggle_digits.store.workspace import Workspace
from kaggle_digits.training.job import TrainingJob
from kaggle_digits.training.options import TrainingOptions
from tests.support.image_files import save_image


@pytest.mark.parametrize(
    ("sizes", "mode", "settings", "expected_shape"),
    [
        ([(40, 30)] * 2, "L", {}, (30, 40, 1)),
        ([(40, 30)] * 2, "RGB", {"size": 128}, (128, 128, 3)),
        ([(8, 8)] * 2, "L", {}, (28, 28, 1)),
        ([(400, 300)] * 2, "RGB", {}, (64, 64, 3)),
        ([(90, 70), (80, 80)], "RGB", {}, (64, 64, 3)),
    ],
)
def test_the_data_or_the_recipe_sets_the_shape(practice_workspace, tmp_path, sizes, mode, settings, expected_shape):
    for label, (size, color) in enumerate(zip(sizes, ("red", "blue"), strict=True)):
        save_image(tmp_path / f"set/{label}/a.png", Image.new(mode, size, color))
    job = TrainingJob.from_options(
        Workspace(practice_workspace), TrainingOptions(data=tmp_path / "set", settings=settings)
    )
    assert job.preprocessor == Preprocessor("resize", expected_shape)
    assert job.dataset.shape == expected_shape
    assert (job.test_dataset is None) == (expected_shape != (28, 28, 1))
