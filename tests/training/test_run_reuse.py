from kaggle_digits import __version__
from kaggle_digits.store.run import Run
from kaggle_digits.store.workspace import Workspace
from kaggle_digits.training.job import TrainingJob
from kaggle_digits.training.options import TrainingOptions
from kaggle_digits.training.run_reuse import describe_reuse
from kaggle_digits.utils import files
from tests.support.id_columns import write_test_ids
from tests.support.training import TINY_SETTINGS


def find_finished_run(workspace):
    options = TrainingOptions("fast", settings=TINY_SETTINGS)
    return TrainingJob.from_options(Workspace(workspace), options).find_finished_run()


def test_a_run_is_reused_with_the_same_inputs(trained_workspace):
    assert find_finished_run(trained_workspace).name == "one"


def test_a_run_is_not_reused_with_other_test_ids(trained_workspace):
    write_test_ids(trained_workspace, range(200, 0, -1))
    assert find_finished_run(trained_workspace) is None


def test_a_run_is_not_reused_with_another_template(trained_workspace):
    path = trained_workspace / "data/sample_submission.csv"
    path.write_text(path.read_text().replace("ImageId,Label", "id,digit"))
    assert find_finished_run(trained_workspace) is None


def test_a_run_is_not_reused_if_its_recipe_had_other_defaults(trained_workspace):
    path = trained_workspace / "runs/one/recipe.json"
    files.write_json(path, files.read_json(path) | {"balance": True})
    assert find_finished_run(trained_workspace) is None


def test_the_reuse_message_says_what_trained_the_run(trained_workspace):
    run = Run(trained_workspace / "runs/one")
    for expected_text in (__version__, run.record.device.backend, run.record.device.name, run.record.created[:10]):
        assert expected_text in describe_reuse(run)
