"""Read the status, the body and the headers of a failed request."""

from typing import Any

import requests


def get_http_status(error: BaseException) -> int | None:
    """Return the status of an HTTP `error`, or None for any other. A 200 response may give the status in its body."""
    if not isinstance(error, requests.HTTPError) or error.response is None:
        return None
    if not error.response.ok:
        return error.response.status_code
    status: int | None = get_error_field(error, "code")
    return status


def get_error_field(error: Exception, key: str) -> Any:
    """Return a field of an HTTP error's JSON body, which may be nested under `error`. Return None if it is absent."""
    if not isinstance(error, requests.HTTPError) or error.response is None:
        return None
    try:
        body = error.response.json()
        return (body.get("error") or body).get(key)
    except (ValueError, AttributeError):
        return None


def get_retry_after_seconds(error: Exception) -> int:
    """Return the `Retry-After` header of an HTTP `error`, or 0 if it has none."""
    if not isinstance(error, requests.HTTPError) or error.response is None:
        return 0
    header = error.response.headers.get("Retry-After", "")
    return int(header) if header.isdecimal() else 0
