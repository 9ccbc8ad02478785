"""The timeout applies to each of the client's requests, and to no other request of the process."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests
from requests.adapters import HTTPAdapter

import kaggle_digits as kd
from kaggle_digits.competition.kaggle_client import KaggleClient
from tests.support.fake_kaggle import ARCHIVE_URL, MAX_HANG_SECONDS, TOKEN
from tests.support.submitting import GO_COMMAND, assert_rejected


def get_requests_functions():
    return requests.request, requests.Session, requests.Session.send, HTTPAdapter.send


@pytest.mark.parametrize("call", ["GetCompetition", "archive.zip"])
def test_an_api_call_and_its_redirect_time_out(cli_runner, fake_kaggle, call):
    fake_kaggle.faults[call] = ["hang"]
    assert_rejected(cli_runner(*GO_COMMAND), "did not answer")


def test_signing_in_times_out_also_while_the_client_is_imported(cli_runner, fake_kaggle):
    cli_runner.env["KAGGLE_API_TOKEN"] = TOKEN
    fake_kaggle.faults["IntrospectToken"] = ["hang", "hang"]
    start_time = time.monotonic()
    assert_rejected(cli_runner("scores", "--json"), "Could not sign in", "did not answer")
    assert fake_kaggle.calls == ["IntrospectToken", "IntrospectToken"]
    assert time.monotonic() - start_time < MAX_HANG_SECONDS  # The import discards its error, so only this shows it.


def test_a_resumed_download_times_out(connected_server, monkeypatch, tmp_path):
    monkeypatch.setenv("KAGGLE_DIGITS_TIMEOUT", "0.2")
    client = KaggleClient(connected_server.slug)
    connected_server.faults["archive.zip"] = ["truncate", "hang"]
    response = requests.get(ARCHIVE_URL, stream=True)
    with pytest.raises(requests.ReadTimeout):
        client.api.download_file(response, str(tmp_path / "archive.zip"), None, max_retries=1)


def test_requests_is_unchanged_for_another_thread_during_a_call(connected_server, monkeypatch, tmp_path):
    monkeypatch.setenv("KAGGLE_DIGITS_TIMEOUT", str(MAX_HANG_SECONDS / 2))
    expected_functions = get_requests_functions()
    connected_server.faults["GetCompetition"] = ["hang"]
    connected_server.faults["archive.zip"] = ["hang"]
    with ThreadPoolExecutor() as executor:
        leaderboard_future = executor.submit(kd.leaderboard, workspace=tmp_path)
        try:
            assert connected_server.hang_started.wait(MAX_HANG_SECONDS)
            assert get_requests_functions() == expected_functions
            with pytest.raises(requests.ReadTimeout, match=r"read timeout=0\.1\b"):
                requests.get(ARCHIVE_URL, timeout=0.1)
            assert not leaderboard_future.done()
        finally:
            connected_server.hang_released.set()
        assert leaderboard_future.result() == []
