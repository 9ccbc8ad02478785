"""`go`, through the command line and the real client against the fake server."""

import hashlib
from pathlib import Path

from tests.support.practice import select_columns
from tests.support.submitting import GO_COMMAND, assert_no_secret, read_ledger


def test_go_downloads_trains_and_submits_once(cli_runner, fake_kaggle):
    cli_runner.env["VERBOSE"] = "1"
    first_result = cli_runner(*GO_COMMAND, "-m", "my [bold]first")

    assert first_result.exit_code == 0
    public_score = first_result.json["public_score"]
    assert public_score == float(fake_kaggle.submissions[0]["publicScore"]) > 0.85
    steps = [line.split()[0] for line in first_result.stderr.splitlines() if "%" not in line]
    assert steps == ["Downloading", "Starting", "Training", "Expecting", "Uploading.", "Waiting"]

    (entry,) = read_ledger(cli_runner.directory)
    for key in ("run", "ref", "status", "public_score", "validation_accuracy"):
        assert entry[key] == first_result.json[key]
    assert entry["message"] == "my [bold]first"
    assert entry["recipe"]["epochs"] == 4
    copied_bytes = (cli_runner.directory / "submissions" / entry["file"]).read_bytes()
    assert list(fake_kaggle.blobs.values()) == [copied_bytes]
    assert Path(first_result.json["submission"]).read_bytes() == copied_bytes
    assert entry["sha256"] == hashlib.sha256(copied_bytes).hexdigest()

    fake_kaggle.daily_limit = 1
    second_result = cli_runner(*GO_COMMAND)
    assert second_result.json == first_result.json | {"sent": False}
    assert len(fake_kaggle.submissions) == fake_kaggle.calls.count("archive.zip") == 1
    assert select_columns(cli_runner("runs", "--json").json, "run", "public_score") == [("fast-1", public_score)]
    assert "my [bold]first" in cli_runner("scores").stdout
    assert_no_secret(cli_runner.directory, first_result, second_result)
