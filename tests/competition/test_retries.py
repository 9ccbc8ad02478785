"""The schedule of retries at the default timeout, on a simulated clock, and the faults that are retried."""

import pytest
import requests

import kaggle_digits as kd
from kaggle_digits.competition import retries
from kaggle_digits.progress import Silent


class SimulatedClock:
    def __init__(self):
        self.seconds = 0

    def monotonic(self):
        return self.seconds

    def sleep(self, seconds):
        self.seconds += seconds


@pytest.fixture
def clock(monkeypatch):
    monkeypatch.setattr(retries, "time", SimulatedClock())
    return retries.time


def create_http_error(status, retry_after=""):
    response = requests.Response()
    response.status_code = status
    response.headers["Retry-After"] = retry_after
    return requests.HTTPError(response=response)


def create_failing_call(clock, error, recovery_seconds):
    """Return a function that raises `error` until `recovery_seconds`, and then returns the time."""

    def call():
        if clock.seconds < recovery_seconds:
            raise error
        return clock.seconds

    return call


@pytest.mark.parametrize(("retry_after", "recovery_seconds", "expected_seconds"), [("", 20, 20), ("7", 1, 7)])
def test_a_request_is_retried_until_it_succeeds(clock, retry_after, recovery_seconds, expected_seconds):
    call = create_failing_call(clock, create_http_error(503, retry_after), recovery_seconds)
    assert retries.call_with_retry(call) == expected_seconds


@pytest.mark.parametrize(("status", "retry_after", "expected_seconds"), [(503, "", 20), (429, "21", 0), (400, "", 0)])
def test_the_retries_of_a_request_end(clock, status, retry_after, expected_seconds):
    with pytest.raises(requests.HTTPError):
        retries.call_with_retry(create_failing_call(clock, create_http_error(status, retry_after), 21))
    assert clock.seconds == expected_seconds


def test_a_step_of_a_wait_honours_retry_after_and_the_outage_limit(clock):
    call = create_failing_call(clock, retries.TransientError("429", retry_after_seconds=120), 1)
    assert retries.call_with_outage_retry(call, 600, Silent()) == 120

    with pytest.raises(retries.TransientError):
        retries.call_with_outage_retry(create_failing_call(clock, retries.TransientError("503"), 721), 600, Silent())
    assert clock.seconds == 720


def test_a_read_is_retried_after_each_kind_of_transient_fault(clock, connected_server, tmp_path):
    connected_server.faults["GetLeaderboard"] = [503, 503, 503, 503, 522, 429, "drop", "truncate"]
    assert kd.leaderboard(workspace=tmp_path) == []
    assert connected_server.calls.count("GetLeaderboard") == 9
