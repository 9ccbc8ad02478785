"""A file is submitted at most once, through the command line and the real client against the fake server."""

import shutil

import pytest

import kaggle_digits as kd
from tests.support.submitting import (
    ENTRY_SCORE,
    GO_COMMAND,
    SUBMIT_COMMAND,
    assert_no_secret,
    assert_rejected,
    read_ledger,
)


def test_an_exhausted_allowance_is_reported_before_training(cli_with_entry, fake_kaggle):
    fake_kaggle.daily_limit = 1
    fake_kaggle.add_submission("from the website", 0.5)
    assert_rejected(cli_with_entry(*GO_COMMAND), "allowance", "00:00 UTC")
    assert_rejected(cli_with_entry(*SUBMIT_COMMAND), "allowance")
    assert not (cli_with_entry.directory / "runs").exists()
    assert not fake_kaggle.blobs


@pytest.mark.parametrize(
    ("call", "fault", "expected_error"),
    [
        ("Upload", 500, "upload failed"),
        ("Upload", "hang", "upload failed"),
        ("Upload", "drop", "upload failed"),
        ("CreateSubmission", 429, "429"),
        ("CreateSubmission", 400, "Kaggle says"),
        ("CreateSubmission", "drop", "may have arrived"),
        ("CreateSubmission", 502, "may have arrived"),
    ],
)
def test_a_failed_submission_can_be_repeated(cli_with_entry, fake_kaggle, call, fault, expected_error):
    fake_kaggle.faults[call] = [fault]
    failed_result = cli_with_entry(*SUBMIT_COMMAND)
    assert_rejected(failed_result, expected_error)
    assert not fake_kaggle.submissions

    assert cli_with_entry(*SUBMIT_COMMAND).json["public_score"] == ENTRY_SCORE
    assert len(fake_kaggle.submissions) == 1
    assert [entry["status"] for entry in read_ledger(cli_with_entry.directory)] == ["error", "complete"]
    assert_no_secret(cli_with_entry.directory, failed_result)


@pytest.mark.parametrize("fault", ["lose", "hang-after"])
def test_a_submission_whose_response_was_lost_is_found_in_the_list(cli_with_entry, fake_kaggle, fault):
    fake_kaggle.faults["CreateSubmission"] = [fault]
    assert cli_with_entry(*SUBMIT_COMMAND).json["public_score"] == ENTRY_SCORE
    assert len(fake_kaggle.submissions) == len(read_ledger(cli_with_entry.directory)) == 1


@pytest.mark.parametrize(("call", "fault"), [("Upload", "hang"), ("CreateSubmission", "hang-after")])
@pytest.mark.parametrize("options", [(), ("--again",)])
def test_repeating_a_killed_command_submits_once(cli_with_entry, fake_kaggle, call, fault, options):
    fake_kaggle.faults[call] = [fault]
    with cli_with_entry.start("submit", "entry.csv") as process:
        assert fake_kaggle.hang_started.wait(60)
        process.kill()
    assert read_ledger(cli_with_entry.directory)[0]["status"] == "pending"

    assert cli_with_entry(*SUBMIT_COMMAND, *options).json["public_score"] == ENTRY_SCORE
    assert len(fake_kaggle.submissions) == 1


def test_concurrent_commands_submit_once(cli_with_entry, fake_kaggle):
    processes = [cli_with_entry.start("submit", "entry.csv") for _ in range(2)]
    for process in processes:
        process.communicate(timeout=100)
    assert sorted(process.returncode for process in processes) == [0, 1]
    assert len(fake_kaggle.submissions) == 1


def test_a_scoring_error_is_reported_and_recorded(cli_with_entry, fake_kaggle):
    fake_kaggle.scoring_error = "Evaluation Exception"
    result = cli_with_entry(*SUBMIT_COMMAND)
    assert_rejected(result, "Evaluation Exception")
    assert result.json["status"] == read_ledger(cli_with_entry.directory)[0]["status"] == "error"


def test_a_duplicate_requires_again_even_if_the_ledger_was_deleted(cli_with_entry, fake_kaggle):
    fake_kaggle.faults["GetSubmission"] = [404]
    assert cli_with_entry("submit", "entry.csv", "--dry-run").exit_code == 0
    assert not fake_kaggle.calls
    assert cli_with_entry(*SUBMIT_COMMAND).json["status"] == "complete"

    shutil.rmtree(cli_with_entry.directory / "submissions")
    assert_rejected(cli_with_entry(*SUBMIT_COMMAND), "--again")
    assert cli_with_entry(*SUBMIT_COMMAND, "--again", "--no-wait").json["status"] == "pending"
    assert len(fake_kaggle.submissions) == 2


def test_the_wait_for_a_score_outlasts_an_outage(connected_server, cli_with_entry, monkeypatch):
    monkeypatch.setenv("KAGGLE_DIGITS_TIMEOUT", "0.5")
    connected_server.outage_seconds = 3  # Two minutes at the default timeout, and longer than the wait itself.
    connected_server.faults["GetSubmission"] = ["outage"]
    workspace = cli_with_entry.directory
    assert kd.submit(workspace / "entry.csv", workspace=workspace)["public_score"] == ENTRY_SCORE


def test_a_slow_score_stays_pending_and_is_fetched_later(cli_with_entry, fake_kaggle):
    cli_with_entry.env["KAGGLE_DIGITS_TIMEOUT"] = "0.5"
    fake_kaggle.polls_before_score = 10**6
    assert cli_with_entry(*SUBMIT_COMMAND).json["status"] == "pending"
    assert [row["public_score"] for row in cli_with_entry("scores", "--json").json] == [ENTRY_SCORE]
