"""Grading a directory of entrants' files."""

import gzip
import json
import os
import shutil

import pytest

import kaggle_digits as kd
from tests.support.practice import select_columns, write_entry


def test_grading_ranks_the_valid_files_and_lists_the_problems_of_the_others(practice_workspace):
    directory = practice_workspace / "class"
    write_entry(practice_workspace, directory / "ada.csv", 2, 9)
    write_entry(practice_workspace, directory / "Bo Li/submission.csv", 4, 0)
    compressed_path = write_entry(practice_workspace, directory / "cy.CSV.gz", 2, 3)
    compressed_path.write_bytes(gzip.compress(compressed_path.read_bytes()))
    text = write_entry(practice_workspace, directory / "dee.csv").read_text()
    (directory / "dee.csv").write_text(text.replace(",", ";"))
    (directory / "eve.csv").write_text(text[: text.index("\n151,")])
    for name in ("fay.xlsx", "gus.zip", "Bo Li/notes.pdf", "Bo Li/requirements.txt", "ada.ipynb", ".DS_Store"):
        (directory / name).write_text("other")

    rows = kd.practice_grade(directory, workspace=practice_workspace)
    assert select_columns(rows, "rank", "team", "score") == [
        (1, "ada", 0.98),
        (1, "cy", 0.98),
        (3, "Bo Li", 0.96),
        (None, "dee", None),
        (None, "eve", None),
        (None, "fay", None),
        (None, "gus", None),
    ]
    expected_problems = ("separated by ';'", "missing (50 of 200)", "not a CSV", "File is not a zip file")
    for row, expected_problem in zip(rows[3:], expected_problems, strict=True):
        assert expected_problem in row["problems"][0]
    assert {row["private_score"] for row in rows} == {None}

    (directory / "ada.csv").unlink()
    fixed_rows = kd.practice_grade(directory, fix=True, workspace=practice_workspace)
    assert select_columns(fixed_rows, "team", "valid")[0] == ("dee", False)
    final_ranking = kd.practice_close(workspace=practice_workspace)
    assert select_columns(final_ranking, "team", "score") == [("dee", 1), ("Bo Li", 1), ("cy", 0.97)]

    write_entry(practice_workspace, directory / "ada.csv")
    assert kd.practice_grade(directory, workspace=practice_workspace)[0]["private_score"] == 1
    assert kd.practice_close(workspace=practice_workspace) == final_ranking


@pytest.mark.parametrize("is_valid", [True, False])
def test_a_replaced_file_does_not_count_after_its_directory_is_renamed(practice_workspace, is_valid):
    write_entry(practice_workspace, practice_workspace / "class/ada.csv")
    write_entry(practice_workspace, practice_workspace / "class/bo.csv", 5, 5)
    kd.practice_grade(practice_workspace / "class", workspace=practice_workspace)
    directory = (practice_workspace / "class").rename(practice_workspace / "renamed")
    replaced_path = write_entry(practice_workspace, directory / "ada.csv", 10, 10)
    if not is_valid:
        replaced_path.write_text("ImageId,Label\n")
    kd.practice_grade(directory, workspace=practice_workspace)
    write_entry(practice_workspace, practice_workspace / "late/cy/submission.csv", 1, 1)
    kd.practice_grade(practice_workspace / "late", workspace=practice_workspace)

    expected_rows = [("cy", 0.99), ("bo", 0.95), ("ada", 0.9)] if is_valid else [("cy", 0.99), ("bo", 0.95)]
    assert select_columns(kd.leaderboard(workspace=practice_workspace), "team", "score") == expected_rows
    assert select_columns(kd.practice_close(workspace=practice_workspace), "team", "score") == expected_rows


def test_only_the_latest_of_the_files_that_release_0_2_0_stored_for_a_team_counts(practice_workspace):
    record = {"ref": 0, "description": "ada.csv", "status": "complete", "team": "ada"}
    graded = {
        "renamed": [record | {"time": "2026-01-02T00:00:00Z", "public_score": 0.5, "private_score": 0.6}],
        "class": [record | {"time": "2026-01-01T00:00:00Z", "public_score": 1, "private_score": 1}],
    }
    (practice_workspace / "practice/submissions.json").write_text(json.dumps({"format": 2, "graded": graded}))
    assert select_columns(kd.practice_close(workspace=practice_workspace), "team", "score") == [("ada", 0.6)]


def test_a_team_has_one_row_whatever_else_it_hands_in(practice_workspace):
    directory = practice_workspace / "class"
    sample_path = practice_workspace / "data/sample_submission.csv"
    write_entry(practice_workspace, directory / "ada/submission.csv", 1)
    shutil.copy(sample_path, directory / "ada")
    write_entry(practice_workspace, directory / "bo/runs/fast-1/submission.csv", 2)
    shutil.copytree(practice_workspace / "data", directory / "bo/data", copy_function=shutil.copy)
    write_entry(practice_workspace, directory / "cy/sample_submission.csv", 3)
    (directory / "cy/history.csv").write_text("epoch,loss\n1,0.3\n")
    write_entry(practice_workspace, directory / "dee/second.csv", 4)
    for name in ("dee/first.csv", "dee.csv"):
        os.utime(write_entry(practice_workspace, directory / name), (0, 0))
    (directory / "eve").mkdir()
    (directory / "eve/submission.csv").write_text("ImageId,Label\n1,1\n")
    shutil.copy(sample_path, directory / "eve")
    shutil.copy(sample_path, directory)

    rows = kd.practice_grade(directory, workspace=practice_workspace)
    assert select_columns(rows, "team", "file", "score") == [
        ("ada", "ada/submission.csv", 0.99),
        ("bo", "bo/runs/fast-1/submission.csv", 0.98),
        ("cy", "cy/sample_submission.csv", 0.97),
        ("dee", "dee/second.csv", 0.96),
        ("eve", "eve/submission.csv", None),
    ]
    assert [row["team"] for row in rows if row["warnings"]] == ["dee"]
    assert "dee/first.csv, dee.csv" in rows[3]["warnings"][0]
