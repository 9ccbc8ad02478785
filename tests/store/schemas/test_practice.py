"""The format versions of a practice competition's files."""

import json

import pytest

import kaggle_digits as kd
from kaggle_digits.store.schemas.practice import ResultsRecord, SolutionRecord
from tests.support.paths import FIXTURE_DIRECTORY
from tests.support.release_0_1_0 import copy_workspace


def rewrite_file(schema, path, output_directory):
    """Return the JSON of the file at `path`, and that of a copy which `schema` has read and written."""
    output_path = output_directory / path.name
    schema.read(path).write(output_path)
    return json.loads(path.read_text()), json.loads(output_path.read_text())


def test_a_solution_of_format_1_has_no_private_half_and_no_daily_limit(tmp_path):
    stored, rewritten = rewrite_file(SolutionRecord, FIXTURE_DIRECTORY / "0.1.0/practice/solution.json", tmp_path)
    assert rewritten == stored | {"format": 2, "private": [], "daily_limit": None}


def test_results_of_format_1_are_open_and_have_one_team(tmp_path):
    stored, rewritten = rewrite_file(ResultsRecord, FIXTURE_DIRECTORY / "0.1.0/practice/submissions.json", tmp_path)
    expected_submissions = [row | {"private_score": None, "team": None} for row in stored["submissions"]]
    assert rewritten == {"format": 2, "submissions": expected_submissions, "graded": {}, "final": None}


@pytest.mark.parametrize(("schema", "name"), [(SolutionRecord, "solution.json"), (ResultsRecord, "submissions.json")])
def test_a_file_of_format_2_is_rewritten_unchanged(tmp_path, schema, name):
    stored, rewritten = rewrite_file(schema, FIXTURE_DIRECTORY / "0.2.0-workspace/practice" / name, tmp_path)
    assert rewritten == stored


@pytest.mark.parametrize("name", ["workspace.json", "practice/solution.json", "practice/submissions.json"])
def test_a_newer_format_is_rejected_and_not_modified(tmp_path, name):
    workspace = copy_workspace(tmp_path)
    path = workspace / name
    newer_text = json.dumps(json.loads(path.read_text()) | {"format": 99})
    path.write_text(newer_text)
    with pytest.raises(kd.DigitsError, match=r"format 99.*Upgrade"):
        kd.submit("first", again=True, workspace=workspace)
    assert path.read_text() == newer_text
