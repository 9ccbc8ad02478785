"""A wrapper of the official Kaggle client: no output, bounded retries, and error messages that hold no secret."""

import io
import os
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from http import HTTPStatus
from operator import attrgetter
from pathlib import Path
from typing import Any
from unittest import mock

import requests

from kaggle_digits.competition.http_errors import get_error_field, get_http_status, get_retry_after_seconds
from kaggle_digits.competition.kaggle_api import create_kaggle_api, refresh_oauth_token
from kaggle_digits.competition.retries import TransientError, call_with_retry, get_timeout_seconds, is_transient
from kaggle_digits.errors import DigitsError

MAX_DOWNLOAD_RETRIES = 2
MAX_REASON_LENGTH = 300
SIGN_IN_INSTRUCTIONS = (
    "Sign in with `kaggle auth login` (in a checkout: `.venv/bin/kaggle auth login`), or create a token at "
    "https://www.kaggle.com/settings/api and save it as ~/.kaggle/access_token or in KAGGLE_API_TOKEN. "
    "A kaggle.json in ~/.kaggle works too."
)


def list_credential_sources() -> list[str]:
    """Return the environment variables and files that hold credentials, in the client's order of precedence."""
    kaggle_directory = Path.home() / ".kaggle"
    candidates: list[str | Path] = [
        "KAGGLE_API_V1_TOKEN",
        "KAGGLE_API_TOKEN",
        kaggle_directory / "access_token",
        kaggle_directory / "access_token.txt",
        "KAGGLE_KEY",
        _get_config_directory(kaggle_directory) / "kaggle.json",
        kaggle_directory / "credentials.json",
    ]
    sources = []
    for candidate in candidates:
        is_present = candidate.exists() if isinstance(candidate, Path) else bool(os.environ.get(candidate))
        if is_present:
            sources.append(str(candidate))
    return sources


def _get_config_directory(kaggle_directory: Path) -> Path:
    """Return the directory in which the client looks for kaggle.json."""
    if config_directory := os.environ.get("KAGGLE_CONFIG_DIR"):
        return Path(config_directory)
    if sys.platform == "linux" and not kaggle_directory.exists():
        return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "kaggle"
    return kaggle_directory


@contextmanager
def isolate_client() -> Iterator[None]:
    """Keep the official client from printing, closing standard input, and logging its request headers."""
    with (
        mock.patch.object(sys, "stdin", io.StringIO()),
        mock.patch.dict(os.environ, VERBOSE="", VERBOSE_OUTPUT=""),
        redirect_stdout(io.StringIO()),
        redirect_stderr(io.StringIO()),
    ):
        yield


class KaggleClient:
    """A signed-in `KaggleApi`. Use `api` and the methods that send requests only inside `translate_errors`.

    Args:
        slug: The competition that error messages name.

    Raises:
        DigitsError: If signing in fails.
    """

    def __init__(self, slug: str) -> None:
        self.slug = slug
        self.timeout_seconds = get_timeout_seconds()
        self.api: Any = None
        with self.translate_errors("sign in"):
            self.api = create_kaggle_api(self.timeout_seconds)
            try:
                call_with_retry(self.api.authenticate)
            except SystemExit:
                sources = list_credential_sources()
                if not sources:
                    raise DigitsError(f"No Kaggle credentials. {SIGN_IN_INSTRUCTIONS}") from None
                raise DigitsError(
                    f"The credentials in {sources[0]} are stale or malformed. {SIGN_IN_INSTRUCTIONS}"
                ) from None

    @contextmanager
    def translate_errors(self, purpose: str) -> Iterator[None]:
        """Isolate the client, and turn each exception into a `DigitsError`, or a `TransientError` if it may pass.

        Args:
            purpose: A verb phrase that completes "Could not ...".
        """
        try:
            with isolate_client():
                yield
        except DigitsError:
            raise
        except Exception as error:
            message = self.describe_error(error, purpose)
            if is_transient(error):
                raise TransientError(message, get_retry_after_seconds(error)) from None
            raise DigitsError(message) from None

    def call_with_token_refresh[T](self, call: Callable[[], T]) -> T:
        """Return the result of `call`. After a 401, refresh the OAuth token, if that is in use, and call it once more.

        Args:
            call: An API call. It need not be idempotent, since a request that gets a 401 has no effect.
        """
        try:
            return call()
        except requests.HTTPError as error:
            if get_http_status(error) != HTTPStatus.UNAUTHORIZED or not refresh_oauth_token(self.api):
                raise
        return call()

    def send_request(self, service: str, method: str, request: Any, fields: Mapping[str, Any]) -> Any:
        """Make one API call, and return its response.

        Args:
            service: The service's attribute path in the SDK client, such as `kernels.kernels_api_client`.
            method: The name of the service's method.
            request: An instance of the method's request class.
            fields: The values to set on `request`.
        """
        for name, value in fields.items():
            setattr(request, name, value)

        def call_method() -> Any:
            with self.api.build_kaggle_client() as sdk_client:
                return attrgetter(f"{service}.{method}")(sdk_client)(request)

        return self.call_with_token_refresh(call_method)

    def upload_file(self, path: Path, url: str) -> bool:
        """Send the file at `path` to a signed `url`, once, and return whether the server stored it."""
        # `KaggleApi.upload_complete` sends the same request, but through a session that cannot be given a timeout.
        try:
            with path.open("rb") as file:
                response = requests.put(url, data=file, timeout=self.timeout_seconds)
        except requests.RequestException:
            return False
        return response.status_code in (HTTPStatus.OK, HTTPStatus.CREATED)

    def save_response(self, response: requests.Response, output_path: Path) -> None:
        """Write the body of a streamed `response` to `output_path`, and resume the transfer if it breaks."""
        self.api.download_file(response, str(output_path), None, max_retries=MAX_DOWNLOAD_RETRIES)

    def download_url(self, url: str, output_path: Path) -> None:
        """Write the file at a signed `url`, such as a kernel's output, to `output_path`."""

        def open_url() -> requests.Response:
            response = requests.get(url, stream=True, timeout=self.timeout_seconds)
            response.raise_for_status()
            return response

        self.save_response(call_with_retry(open_url), output_path)

    def describe_error(self, error: Exception, purpose: str) -> str:
        """Return the message for a failed call. It omits `str(error)`, which can hold a token or a signed URL.

        Args:
            error: The exception that the call raised.
            purpose: A verb phrase that completes "Could not ...".
        """
        if status := get_http_status(error):
            return self._describe_http_error(error, status, purpose)
        if isinstance(error, requests.Timeout):
            cause = f"Kaggle did not answer in {self.timeout_seconds:g} s (timed out). Try again later."
        elif isinstance(error, requests.ConnectionError | requests.exceptions.ChunkedEncodingError):
            cause = "the connection to Kaggle failed. Check your network and try again."
        elif isinstance(error, OSError) and error.strerror:
            cause = f"{error.strerror}."
        else:
            cause = f"Kaggle's response or your credentials could not be read ({type(error).__name__})."
        return f"Could not {purpose}: {cause}"

    def format_rules_hint(self) -> str:
        """Return the sentence that tells the user where to accept the competition's rules."""
        return f"Accept the competition's rules at https://www.kaggle.com/competitions/{self.slug}/rules."

    def redact_secrets(self, text: str) -> str:
        """Return `text` with the API key and the access token replaced by `[secret]`."""
        config_values = self.api.config_values if self.api else {}
        for secret in (config_values.get("key"), config_values.get("token"), os.environ.get("KAGGLE_API_TOKEN")):
            if secret:
                text = text.replace(secret, "[secret]")
        return text

    def _describe_http_error(self, error: Exception, status: int, purpose: str) -> str:
        reason = self.redact_secrets(str(get_error_field(error, "message") or ""))
        details = f" Kaggle says: {reason[:MAX_REASON_LENGTH]}" if reason else ""
        if status == HTTPStatus.UNAUTHORIZED:
            return _describe_rejected_credentials()
        if status == HTTPStatus.FORBIDDEN:
            return (
                f"Kaggle rejected the request to {purpose} (403). {self.format_rules_hint()} "
                f"If you have, check its name.{details}"
            )
        if status == HTTPStatus.TOO_MANY_REQUESTS:
            return f"Kaggle is limiting the rate of requests (429) and would not {purpose}. Try again in a few minutes."
        if status == HTTPStatus.NOT_FOUND:
            return f"Could not {purpose}: Kaggle answered 404. Check the competition's name, {self.slug}.{details}"
        return f"Could not {purpose}: Kaggle answered {status}.{details or ' Try again later.'}"


def _describe_rejected_credentials() -> str:
    sources = list_credential_sources()
    message = f"Kaggle rejected the credentials in {sources[0] if sources else 'use'} (401): they are stale or wrong."
    if len(sources) > 1:
        message += f" They take priority over {sources[1]}, so remove them if that one is good."
    return f"{message} {SIGN_IN_INSTRUCTIONS}"
