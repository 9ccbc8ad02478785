"""An output replaces only a file of its own kind, and never an input or a stored file."""

import shutil
import sqlite3
from contextlib import closing

import pytest

import kaggle_digits as kd
from kaggle_digits.api.output_kinds import FIGURE, RANKING, REPORT, SUBMISSION
from kaggle_digits.api.output_paths import check_output_path
from kaggle_digits.competition.practice.ranking_csv import write_ranking
from kaggle_digits.reporting.plotting import FILE_FORMATS, create_figure, save_figure
from kaggle_digits.store.run import Run
from kaggle_digits.store.workspace import Workspace
from tests.support.image_files import save_image
from tests.support.practice import write_entry


@pytest.fixture
def entry_path(practice_workspace, tmp_path):
    return write_entry(practice_workspace, tmp_path / "entry.csv")


def test_a_submission_does_not_replace_a_file_of_another_kind(trained_workspace, entry_path, tmp_path):
    with closing(sqlite3.connect(tmp_path / "study.db")) as connection:
        connection.execute("create table trials (number)")
    shutil.copy(trained_workspace / "data/train.csv", tmp_path / "pixels.csv")
    shutil.copy(trained_workspace / "data/sample_submission.csv", tmp_path)
    (tmp_path / "labels.csv").write_text("file,label\na.png,cat\n")
    (tmp_path / "link.csv").symlink_to(tmp_path / "pixels.csv")

    for name in ("study.db", "pixels.csv", "sample_submission.csv", "labels.csv", "link.csv"):
        path = tmp_path / name
        content = path.read_bytes()
        with pytest.raises(kd.DigitsError, match="is not a submission"):
            kd.validate(entry_path, path, workspace=trained_workspace)
        with pytest.raises(kd.DigitsError, match="is not a submission"):
            kd.predict("one", trained_workspace / "data/test.csv", path, workspace=trained_workspace)
        assert path.read_bytes() == content


def test_a_submission_replaces_an_earlier_one_or_an_empty_file(practice_workspace, entry_path):
    output_path = practice_workspace / "fixed.csv"
    output_path.touch()
    for _ in range(2):
        kd.validate(entry_path, output_path, workspace=practice_workspace)
        assert output_path.read_text() == entry_path.read_text()


def test_a_label_table_with_the_columns_of_the_template_is_not_a_submission(tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/sample_submission.csv").write_text("id,label\na,0\nb,0\n")
    (tmp_path / "predicted.csv").write_text("id,label\na,1\nb,2\n")
    (tmp_path / "labels.csv").write_text("id,label\nc,1\nd,2\n")
    assert check_output_path(tmp_path / "predicted.csv", SUBMISSION, Workspace(tmp_path))
    with pytest.raises(kd.DigitsError, match="is not a submission"):
        check_output_path(tmp_path / "labels.csv", SUBMISSION, Workspace(tmp_path))


def test_a_label_table_with_other_ids_is_not_replaced(trained_workspace, entry_path, tmp_path):
    path = tmp_path / "public_labels.csv"
    content = "ImageId,Label\n1,9\n2,7\n"
    path.write_text(content)
    with pytest.raises(kd.DigitsError, match="is not a submission"):
        kd.validate(entry_path, path, workspace=trained_workspace)
    with pytest.raises(kd.DigitsError, match="is not a submission"):
        kd.predict("one", trained_workspace / "data/test.csv", path, workspace=trained_workspace)
    assert path.read_text() == content

    Run(trained_workspace / "runs/one").record_output(content)
    kd.validate(entry_path, path, workspace=trained_workspace)
    assert path.read_text() == entry_path.read_text()


def test_an_input_is_not_replaced_under_any_name(practice_workspace, entry_path, tmp_path):
    (tmp_path / "symbolic.csv").symlink_to(entry_path)
    (tmp_path / "hard.csv").hardlink_to(entry_path)
    for name in ("entry.csv", "symbolic.csv", "hard.csv"):
        with pytest.raises(kd.DigitsError, match="being read"):
            kd.validate(entry_path, tmp_path / name, workspace=practice_workspace)


def test_a_stored_file_is_not_replaced_under_any_name(trained_workspace, tmp_path):
    template_path = trained_workspace / "data/sample_submission.csv"
    template_path.symlink_to(template_path.rename(tmp_path / "template.csv"))
    (tmp_path / "link.csv").symlink_to(trained_workspace / "runs/one/submission.csv")
    (tmp_path / "linked_runs").symlink_to(trained_workspace / "runs")
    shutil.copytree(trained_workspace / "runs/one", tmp_path / "copied_run")
    (tmp_path / "other").mkdir()
    shutil.copy(trained_workspace / "workspace.json", tmp_path / "other")
    paths = [
        template_path,
        trained_workspace / "studies/new.db",
        tmp_path / "template.csv",
        tmp_path / "link.csv",
        tmp_path / "linked_runs/one/submission.csv",
        tmp_path / "copied_run/submission.csv",
        tmp_path / "other/submissions/files/upload.csv",
    ]
    for path in paths:
        with pytest.raises(kd.DigitsError, match="stored files"):
            check_output_path(path, SUBMISSION, Workspace(trained_workspace))


@pytest.mark.parametrize("file_format", FILE_FORMATS)
def test_a_figure_replaces_an_earlier_figure(tmp_path, file_format):
    path = tmp_path / f"figure.{file_format}"
    save_figure(create_figure(), path)
    assert check_output_path(path, FIGURE, Workspace(tmp_path)) == path


@pytest.mark.parametrize("name", ["photo.png", "photo.jpg"])
def test_a_figure_does_not_replace_a_photo(practice_workspace, digits, tmp_path, name):
    with pytest.raises(kd.DigitsError, match="is not a figure"):
        kd.inspect(out=save_image(tmp_path / name, digits.pixels[0]), workspace=practice_workspace)


def test_predict_needs_different_paths_for_its_outputs(trained_workspace, tmp_path):
    path = tmp_path / "both.png"
    with pytest.raises(kd.DigitsError, match="different files"):
        kd.predict("one", trained_workspace / "data/test.csv", path, seen=path, workspace=trained_workspace)


def test_a_report_replaces_only_a_report(trained_workspace, tmp_path):
    (tmp_path / "index.html").write_text("<!doctype html><title>Home</title>")
    with pytest.raises(kd.DigitsError, match="is not a report"):
        kd.report("one", tmp_path / "index.html", workspace=trained_workspace)
    report_path = kd.report("one", probes=False, workspace=trained_workspace)["report"]
    assert check_output_path(report_path, REPORT, Workspace(trained_workspace))


def test_a_ranking_replaces_only_a_ranking(entry_path, tmp_path):
    write_ranking(tmp_path / "ranking.csv", [{"rank": 1, "team": "a", "score": 0.5}])
    assert check_output_path(tmp_path / "ranking.csv", RANKING, Workspace(tmp_path))
    with pytest.raises(kd.DigitsError, match="is not a ranking"):
        check_output_path(entry_path, RANKING, Workspace(tmp_path))


@pytest.mark.parametrize("name", ["history.png", "trial-1.toml"])
def test_search_does_not_replace_a_file_of_another_kind(practice_workspace, name):
    path = practice_workspace / "studies/mine" / name
    path.parent.mkdir(parents=True)
    path.write_text("notes")
    with pytest.raises(kd.DigitsError, match=f"{name} exists"):
        kd.search(name="mine", trials=1, promote=1, workspace=practice_workspace)
