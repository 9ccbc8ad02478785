"""Timeouts, and the two levels of retries: of one request for seconds, and of a wait's step for minutes."""

import json
import os
import time
from collections.abc import Callable
from http import HTTPStatus

import requests

from kaggle_digits.competition.http_errors import get_http_status, get_retry_after_seconds
from kaggle_digits.errors import DigitsError
from kaggle_digits.progress import Progress
from kaggle_digits.utils.formatting import format_duration

DEFAULT_TIMEOUT_SECONDS = 20
TRANSIENT_STATUSES = {HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS, *range(500, 600)}
TRANSIENT_EXCEPTIONS = (
    requests.ConnectionError,
    requests.Timeout,
    requests.exceptions.ChunkedEncodingError,  # The connection was closed within the body.
    json.JSONDecodeError,  # A proxy answered with its own page.
)

# Delays, as multiples of `get_timeout_seconds()`.
INITIAL_RETRY_DELAY_FACTOR = 1 / 40
MAX_RETRY_DELAY_FACTOR = 1 / 8
OUTAGE_RETRY_DELAY_FACTOR = 1 / 2


class TransientError(DigitsError):
    """A request failed, and may succeed later.

    Args:
        message: The cause and the next step.
        retry_after_seconds: The delay that the server asked for, or 0.
    """

    def __init__(self, message: str, retry_after_seconds: float = 0) -> None:
        super().__init__(message)
        self.retry_after_seconds = retry_after_seconds


def get_timeout_seconds() -> float:
    """Return the timeout of a request to Kaggle. Each delay and deadline is a multiple of it."""
    text = os.environ.get("KAGGLE_DIGITS_TIMEOUT")
    if not text:
        return DEFAULT_TIMEOUT_SECONDS
    is_number = text.replace(".", "", 1).isdecimal()
    if not is_number or float(text) == 0:
        raise DigitsError(f"KAGGLE_DIGITS_TIMEOUT takes a number of seconds above 0, but got {text!r}.")
    return float(text)


def is_transient(error: Exception) -> bool:
    """Return whether the request that raised `error` may succeed if it is sent again."""
    return isinstance(error, TRANSIENT_EXCEPTIONS) or get_http_status(error) in TRANSIENT_STATUSES


def call_with_retry[T](call: Callable[[], T]) -> T:
    """Return the result of `call`, and retry it with exponential backoff until one timeout has passed.

    Args:
        call: An idempotent request. It is retried after each exception for which `is_transient` is true.
    """
    timeout_seconds = get_timeout_seconds()
    deadline = time.monotonic() + timeout_seconds
    backoff_seconds = INITIAL_RETRY_DELAY_FACTOR * timeout_seconds
    while True:
        try:
            return call()
        except Exception as error:
            if not is_transient(error):
                raise
            if not _sleep_before_retry(backoff_seconds, get_retry_after_seconds(error), deadline):
                raise
        backoff_seconds = min(2 * backoff_seconds, MAX_RETRY_DELAY_FACTOR * timeout_seconds)


def call_with_outage_retry[T](call: Callable[[], T], max_outage_seconds: float, progress: Progress) -> T:
    """Return the result of `call`, and repeat it for as long as an outage lasts.

    Args:
        call: An idempotent step of a wait. It is repeated after each `TransientError`.
        max_outage_seconds: The time after the first failure at which the error is raised.
        progress: Is told once that an outage has begun.
    """
    deadline = None
    while True:
        try:
            return call()
        except TransientError as error:
            if deadline is None:
                deadline = time.monotonic() + max_outage_seconds
                progress.say(f"Kaggle is unavailable. Retrying for up to {format_duration(max_outage_seconds)}.")
            delay_seconds = OUTAGE_RETRY_DELAY_FACTOR * get_timeout_seconds()
            if not _sleep_before_retry(delay_seconds, error.retry_after_seconds, deadline):
                raise


def _sleep_before_retry(delay_seconds: float, retry_after_seconds: float, deadline: float) -> bool:
    """Sleep and return True, unless the earliest retry that the server allows would be after `deadline`."""
    remaining_seconds = deadline - time.monotonic()
    if retry_after_seconds >= remaining_seconds:
        return False
    time.sleep(max(retry_after_seconds, min(delay_seconds, remaining_seconds)))
    return True
