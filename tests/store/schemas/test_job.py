import json

from kaggle_digits.config.recipe import Recipe
from kaggle_digits.store.schemas.job import JobRecord
from tests.support.paths import FIXTURE_DIRECTORY

FIXTURE_PATH = FIXTURE_DIRECTORY / "0.2.0-workspace/runs/.partial/stopped/job.json"


def test_a_job_record_is_written_as_it_was_read(tmp_path):
    JobRecord.read(FIXTURE_PATH).write(tmp_path / "job.json")
    assert json.loads((tmp_path / "job.json").read_text()) == json.loads(FIXTURE_PATH.read_text())


def test_a_recipe_is_stored_with_the_keys_that_were_not_set(tmp_path):
    record = JobRecord.read(FIXTURE_PATH)
    record.recipe = Recipe(network=())
    record.write(tmp_path / "job.json")
    assert json.loads((tmp_path / "job.json").read_text())["recipe"].keys() == Recipe.model_fields.keys()
