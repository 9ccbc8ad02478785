"""The official `KaggleApi`, with a timeout on its API calls and downloads, and a way to refresh its OAuth token.

The official client sends each API call through a `requests` session of its own and passes no timeout. The timeout
is set on those sessions only, so other users of `requests` in the process are unaffected.
"""

from typing import Any
from unittest import mock

import requests
from requests.adapters import HTTPAdapter


class TimeoutAdapter(HTTPAdapter):
    """Applies `timeout_seconds` to each request, and to each redirect that follows it."""

    def __init__(self, timeout_seconds: float) -> None:
        super().__init__()
        self.timeout_seconds = timeout_seconds

    def send(self, request: requests.PreparedRequest, *args: Any, **options: Any) -> requests.Response:
        options["timeout"] = self.timeout_seconds
        return super().send(request, *args, **options)


def create_kaggle_api(timeout_seconds: float) -> Any:
    """Return a `KaggleApi` that has not signed in yet. Call this inside `isolate_client`.

    Args:
        timeout_seconds: The timeout of each connection attempt and each read.
    """

    class TimeoutKaggleApi(_import_kaggle_api(timeout_seconds)):  # type: ignore[misc]
        def build_kaggle_client(self) -> Any:
            sdk_client = super().build_kaggle_client()
            _mount_timeout_adapter(sdk_client.http_client(), timeout_seconds)
            return sdk_client

        def download_file(self, *args: Any, **options: Any) -> None:
            # The request that resumes a download does not use the session.
            super().download_file(*args, timeout=timeout_seconds, **options)

    api = TimeoutKaggleApi()
    # The flag logs the Authorization header. It is present if `kaggle` was first imported while VERBOSE was set.
    api.args = [argument for argument in api.args if argument != "--verbose"]
    return api


def refresh_oauth_token(api: Any) -> bool:
    """Replace the access token of `api` and of its credentials file. Return False if it did not sign in with OAuth.

    The official client does so only when it signs in, and only if the token expired over 30 minutes ago.
    """
    from kaggle.api.kaggle_api_extended import AuthMethod
    from kagglesdk.kaggle_creds import KaggleCredentials

    if api.config_values.get(api.CONFIG_NAME_AUTH_METHOD) != str(AuthMethod.OAUTH):
        return False
    # As when signing in, the request must not carry the expired token.
    with mock.patch.dict(api.config_values, {api.CONFIG_NAME_TOKEN: None}), api.build_kaggle_client() as sdk_client:
        credentials = KaggleCredentials.load(client=sdk_client)
        if credentials is None:
            return False
        credentials.refresh_access_token()
    api.config_values[api.CONFIG_NAME_TOKEN] = credentials.get_access_token()
    return True


def _import_kaggle_api(timeout_seconds: float) -> Any:
    """Return the class `KaggleApi`.

    The first import of `kaggle` signs in with an instance of its own, which sends a request if it finds a token.
    That instance is not accessible until the import ends, so it gets the timeout from the SDK's HTTP client class.
    """
    from kagglesdk.kaggle_http_client import KaggleHttpClient

    def create_http_client(*args: Any, **options: Any) -> Any:
        http_client = KaggleHttpClient(*args, **options)
        _mount_timeout_adapter(http_client, timeout_seconds)
        return http_client

    with mock.patch("kagglesdk.kaggle_client.KaggleHttpClient", create_http_client):
        from kaggle.api.kaggle_api_extended import KaggleApi
    return KaggleApi


def _mount_timeout_adapter(http_client: Any, timeout_seconds: float) -> None:
    # The SDK has no public access to its session.
    http_client._init_session()
    for url_prefix in ("http://", "https://"):
        http_client._session.mount(url_prefix, TimeoutAdapter(timeout_seconds))
