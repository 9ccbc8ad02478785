from kaggle_digits.evaluation.model_selection import ProbeModel
from kaggle_digits.evaluation.robustness import MIN_IMAGE_COUNT, measure_robustness
from kaggle_digits.store.run import Run
from kaggle_digits.store.workspace import Workspace


def test_expensive_model_is_probed_on_fewer_images(trained_workspace):
    run = Run(trained_workspace / "runs/one")
    model = ProbeModel("the model", run, run.arrays.validation_indices, multiply_adds=1e9, edge="black")
    result = measure_robustness(model, Workspace(trained_workspace).load_table("train"), example_index=0)
    assert result.image_count == MIN_IMAGE_COUNT < len(run.arrays.validation_indices)
