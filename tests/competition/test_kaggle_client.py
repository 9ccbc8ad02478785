"""Signing in, retries and transfers, with the real client against the fake server."""

import json
from pathlib import Path

import pytest

import kaggle_digits as kd
from kaggle_digits.competition.kaggle_client import KaggleClient
from tests.support.fake_kaggle import ARCHIVE_URL, TOKEN, sign_in_with_oauth
from tests.support.submitting import ENTRY_SCORE, GO_COMMAND, SUBMIT_COMMAND, assert_no_secret, assert_rejected


def test_missing_credentials_are_reported_before_any_request(cli_runner, fake_kaggle):
    del cli_runner.env["KAGGLE_KEY"]
    assert_rejected(cli_runner(*GO_COMMAND), "No Kaggle credentials", "kaggle auth login")
    assert not fake_kaggle.calls


def test_a_token_signs_in(cli_with_entry):
    del cli_with_entry.env["KAGGLE_KEY"]
    cli_with_entry.env["KAGGLE_API_TOKEN"] = TOKEN
    result = cli_with_entry(*SUBMIT_COMMAND)
    assert result.json["public_score"] == ENTRY_SCORE
    assert_no_secret(cli_with_entry.directory, result)


def test_the_error_names_a_stale_token_that_shadows_a_valid_key(cli_runner):
    cli_runner.env["KAGGLE_API_TOKEN"] = TOKEN + "-stale"
    result = cli_runner(*GO_COMMAND)
    assert_rejected(result, "KAGGLE_API_TOKEN (401)", "priority over KAGGLE_KEY")
    assert_no_secret(cli_runner.directory, result)


def test_the_error_names_a_malformed_key_file(cli_runner):
    del cli_runner.env["KAGGLE_KEY"]
    config_directory = Path(cli_runner.env["HOME"]) / ".kaggle"
    config_directory.mkdir()
    (config_directory / "kaggle.json").write_text("{")
    assert_rejected(cli_runner(*GO_COMMAND), "kaggle.json", "malformed")


def test_an_expired_oauth_token_is_refreshed_and_stored(connected_server, monkeypatch, tmp_path):
    credentials_path = sign_in_with_oauth(monkeypatch, tmp_path)
    connected_server.faults["GenerateAccessToken"] = [503]
    assert kd.leaderboard(workspace=tmp_path) == []
    assert json.loads(credentials_path.read_text())["access_token"] == connected_server.oauth_token

    connected_server.calls.clear()
    assert kd.leaderboard(workspace=tmp_path) == []
    assert "GenerateAccessToken" not in connected_server.calls


def test_a_token_that_expires_during_a_submission_creates_one(connected_server, cli_with_entry, monkeypatch, tmp_path):
    sign_in_with_oauth(monkeypatch, tmp_path)
    connected_server.faults["CreateSubmission"] = ["expire"]
    workspace = cli_with_entry.directory
    assert kd.submit(workspace / "entry.csv", workspace=workspace)["public_score"] == ENTRY_SCORE
    assert len(connected_server.submissions) == 1


def test_a_revoked_oauth_session_is_reported_after_one_refresh(connected_server, monkeypatch, tmp_path):
    sign_in_with_oauth(monkeypatch, tmp_path, refresh_token="revoked")
    with pytest.raises(kd.DigitsError, match=r"credentials\.json \(401\).*kaggle auth login"):
        kd.leaderboard(workspace=tmp_path)
    assert connected_server.calls == ["GetCompetition", "GenerateAccessToken"]


def test_a_transient_429_is_retried_and_a_persistent_one_is_reported(cli_with_entry, fake_kaggle):
    fake_kaggle.faults["ListSubmissions"] = [429, 429]
    assert cli_with_entry("scores", "--json").json == []
    fake_kaggle.faults["ListSubmissions"] = [429] * 50
    assert_rejected(cli_with_entry("scores", "--json"), "429")


def test_a_download_from_a_url_times_out_and_can_be_repeated(connected_server, monkeypatch, tmp_path):
    monkeypatch.setenv("KAGGLE_DIGITS_TIMEOUT", "1")
    client = KaggleClient(connected_server.slug)
    output_path = tmp_path / "output.zip"
    connected_server.faults["archive.zip"] = ["hang"]
    with pytest.raises(kd.DigitsError, match="did not answer in 1 s"), client.translate_errors("download the file"):
        client.download_url(ARCHIVE_URL, output_path)

    with client.translate_errors("download the file"):
        client.download_url(ARCHIVE_URL, output_path)
    assert output_path.read_bytes() == connected_server.archive
