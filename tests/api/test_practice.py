"""The arguments of the practice commands."""

import pytest

import kaggle_digits as kd
from tests.support.practice import write_entry


def test_grading_requires_a_directory(practice_workspace):
    with pytest.raises(kd.DigitsError, match="not a directory"):
        kd.practice_grade(practice_workspace / "digits.csv", workspace=practice_workspace)


def test_closing_requires_a_practice_competition(tmp_path):
    with pytest.raises(kd.DigitsError, match="not a practice competition"):
        kd.practice_close(workspace=tmp_path)


def test_the_ranking_does_not_overwrite_the_solution(practice_workspace):
    with pytest.raises(kd.DigitsError, match="another name"):
        kd.practice_close(practice_workspace / "practice/solution.json", workspace=practice_workspace)


def test_a_ranking_replaces_only_a_ranking(practice_workspace, tmp_path):
    entry_path = write_entry(practice_workspace, tmp_path / "class/ada.csv")
    notes_path = tmp_path / "notes.csv"
    notes_path.write_text("name,grade\n")
    for path in (entry_path, entry_path.with_name("ranking.csv"), notes_path):
        with pytest.raises(kd.DigitsError, match="another name"):
            kd.practice_grade(entry_path.parent, path, workspace=practice_workspace)
    with pytest.raises(kd.DigitsError, match="is not a ranking"):
        kd.practice_close(notes_path, workspace=practice_workspace)
    assert notes_path.read_text() == "name,grade\n"

    kd.practice_grade(entry_path.parent, tmp_path / "ranking.csv", workspace=practice_workspace)
    kd.practice_close(tmp_path / "ranking.csv", workspace=practice_workspace)
    assert "public_rank" in (tmp_path / "ranking.csv").read_text()
