"""Competitions on Kaggle, with the real client against the fake server."""

import io
import string
import zipfile

import numpy as np
import pytest

import kaggle_digits as kd
from kaggle_digits.store.run import Run
from tests.support.practice import select_columns
from tests.support.submitting import GO_COMMAND, assert_rejected, read_ledger
from tests.support.training import train_tiny_run

IMAGE_COUNT = 520
TEST_COUNT = 60
TEST_ROWS = slice(0, TEST_COUNT)
EXTRA_ROWS = slice(TEST_COUNT, 100)
TRAIN_ROWS = slice(100, IMAGE_COUNT)
PATTERN_SIZE = 4


def format_table(header, *columns):
    rows = [header, *np.column_stack(columns)]
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


def create_images(image_size, class_names):
    """Return flat pixels and labels. Each class is a random pattern of blocks, and each image adds noise to one."""
    rng = np.random.default_rng(0)
    block_size = image_size // PATTERN_SIZE
    patterns = rng.integers(2, size=(len(class_names), PATTERN_SIZE, PATTERN_SIZE))
    patterns = patterns.repeat(block_size, axis=1).repeat(block_size, axis=2).reshape(len(class_names), -1)
    class_indices = rng.permutation(np.arange(IMAGE_COUNT) % len(class_names))
    pixels = patterns[class_indices] * 200 + rng.integers(40, size=(IMAGE_COUNT, image_size**2))
    return pixels, np.array(list(class_names))[class_indices]


@pytest.mark.parametrize("command", [GO_COMMAND, ("download", "--json")])
def test_the_error_links_to_rules_that_are_not_accepted(cli_runner, fake_kaggle, command):
    fake_kaggle.has_entered = False
    assert_rejected(cli_runner(*command), "competitions/digit-recognizer/rules")
    assert not (cli_runner.directory / "runs").exists()


def test_scores_reads_every_page_and_is_idempotent(cli_runner, fake_kaggle):
    for index in range(45):
        fake_kaggle.add_submission(f"website\n{index}", index / 100)
    rows = cli_runner("scores", "--json").json
    assert select_columns(rows, "run", "public_score") == [(None, index / 100) for index in range(45)]

    expected_entries = read_ledger(cli_runner.directory)
    cli_runner("scores")
    assert read_ledger(cli_runner.directory) == expected_entries


def test_a_leaderboard_that_changes_between_pages_lists_each_team_once(connected_server, tmp_path):
    connected_server.fill_leaderboard(np.linspace(0.99, 0.7, 30))
    connected_server.leaderboard.insert(20, connected_server.leaderboard[19])
    connected_server.user_rank = 24
    connected_server.team_name = "[b]team 25"
    connected_server.add_submission("own", 0.75)
    rows = kd.leaderboard(workspace=tmp_path)
    assert len(rows) == 30
    assert [row["rank"] for row in rows if row["ours"]] == [25]

    connected_server.has_entered = False
    connected_server.user_rank = 0
    assert not any(row["ours"] for row in kd.leaderboard(workspace=tmp_path))


@pytest.mark.parametrize(
    ("slug", "image_size", "class_names", "columns", "first_id", "has_id_column"),
    [
        ("Kannada-MNIST", 28, string.digits, ("id", "label"), 0, True),
        ("letters", 32, string.ascii_uppercase, ("Id", "Letter"), 1, False),
    ],
)
def test_another_competition_from_download_to_leaderboard(
    connected_server, tmp_path, slug, image_size, class_names, columns, first_id, has_id_column
):
    pixels, labels = create_images(image_size, class_names)
    pixel_columns = [f"pixel{index}" for index in range(image_size**2)]
    ids = np.arange(TEST_COUNT) + first_id
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, rows in (("train.csv", TRAIN_ROWS), ("Dig-MNIST.csv", EXTRA_ROWS)):
            archive.writestr(name, format_table(["label", *pixel_columns], labels[rows], pixels[rows]))
        if has_id_column:
            archive.writestr("test.csv", format_table(["id", *pixel_columns], ids, pixels[TEST_ROWS]))
        else:
            archive.writestr("test.csv", format_table(pixel_columns, pixels[TEST_ROWS]))
        archive.writestr("sample_submission.csv", format_table(columns, ids, [class_names[0]] * TEST_COUNT))
    connected_server.slug = slug
    connected_server.archive = buffer.getvalue()
    connected_server.true_labels = dict(zip(map(str, ids), labels[TEST_ROWS].tolist(), strict=True))
    connected_server.fill_leaderboard([1, 0.9])

    workspace = tmp_path / "other"
    assert len(kd.download(slug, workspace=workspace)["files"]) == 4
    run_name = train_tiny_run(workspace, settings={"epochs": 8, "augment.rotation": 0, "augment.shift": 0})["run"]
    assert kd.submit(run_name, workspace=workspace)["public_score"] > 0.9
    (uploaded_bytes,) = connected_server.blobs.values()
    assert uploaded_bytes.decode().startswith(f"{','.join(columns)}\n{first_id},")
    assert kd.evaluate(run_name, workspace / "data/Dig-MNIST.csv", workspace=workspace)["accuracy"] > 0.9
    assert [row["suspect"] for row in kd.leaderboard(workspace=workspace)] == [False, False]

    predicted_labels = Run(workspace / "runs" / run_name).read_submitted_labels()
    shifted_ids = np.arange(TEST_COUNT) + 1 - first_id
    (workspace / "shifted.csv").write_text(format_table(("ImageId", "Label"), shifted_ids, predicted_labels))
    result = kd.validate(workspace / "shifted.csv", workspace / "fixed.csv", workspace=workspace)
    assert "Ids count from" in result["problems"][1]
    assert (workspace / "fixed.csv").read_bytes() == uploaded_bytes
    with pytest.raises(kd.DigitsError, match=f"belongs to {slug}"):
        kd.download("digit-recognizer", workspace=workspace)
