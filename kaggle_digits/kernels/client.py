"""Kaggle's kernel service: push a kernel, poll its status, and download its results."""

import json
import re
import tempfile
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from http import HTTPStatus
from pathlib import Path
from typing import Any, TypedDict

import requests

from kaggle_digits.competition.http_errors import get_http_status
from kaggle_digits.competition.kaggle_client import KaggleClient
from kaggle_digits.competition.retries import call_with_outage_retry, call_with_retry, get_timeout_seconds
from kaggle_digits.config.recipe import validate_config
from kaggle_digits.errors import DigitsError
from kaggle_digits.kernels import MAX_SOURCE_BYTES, METADATA_FILE, RESULTS_FILE
from kaggle_digits.progress import Progress
from kaggle_digits.store.schemas.kernel import KernelMetadata, LastPush
from kaggle_digits.store.workspace import PRACTICE_COMPETITION, Workspace
from kaggle_digits.utils import files

LAST_PUSH_FILE = "kernel.json"
UNFINISHED_STATUSES = ("queued", "running", "cancel_requested")
CLIENT_ERROR_STATUSES = range(400, 500)
KERNEL_NAME_PATTERN = re.compile(r"(?:(?P<owner>[\w.-]+)/)?(?P<slug>[A-Za-z0-9][\w-]{4,})(?:/v?(?P<version>\d+))?")
PUSHED_REF_PATTERN = re.compile(r"(?P<owner>[\w.-]+)/(?P<slug>[\w-]+)$")
CONTROL_SEQUENCE_PATTERN = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0b-\x1f\x7f-\x9f]")
OUTPUT_PAGE_SIZE = 100
LOG_TAIL_LINE_COUNT = 15
MAX_QUOTED_TEXT_LENGTH = 500  # Of a message from Kaggle, or of one line of a log.
MAX_CLIENT_ERROR_LENGTH = 300

# Durations, as multiples of `get_timeout_seconds()`.
STATUS_POLL_FACTOR = 1 / 2
MAX_OUTAGE_FACTOR = 90

MAX_UNKNOWN_POLL_COUNT = 3  # In a row. A new version may not be visible at once.


class KernelSummary(TypedDict):
    """The keys that commands return for a kernel."""

    kernel: str  # USER/SLUG
    version: int | None
    url: str


@dataclass(frozen=True)
class KernelRef:
    owner: str
    slug: str
    version: int | None = None  # None means the latest.

    def __str__(self) -> str:
        return f"{self.name}/{self.version}" if self.version else self.name

    @property
    def name(self) -> str:
        return f"{self.owner}/{self.slug}"

    @property
    def url(self) -> str:
        return f"https://www.kaggle.com/code/{self.name}"

    def summarize(self) -> KernelSummary:
        return KernelSummary(kernel=self.name, version=self.version, url=self.url)


class UnknownKernelError(DigitsError):
    """The kernel does not exist, does not exist yet, or is not visible to this account."""


class KernelClient:
    """Calls the kernel service for one workspace. It signs in on first use.

    Args:
        workspace: Gives the competition, and stores the last push.

    Raises:
        DigitsError: If `workspace` is a practice workspace.
    """

    def __init__(self, workspace: Workspace) -> None:
        if workspace.competition == PRACTICE_COMPETITION:
            raise DigitsError(
                "This is a practice workspace, which never contacts Kaggle. Use another, with --workspace DIR, or run "
                "the kernel here with KAGGLE_DIGITS_INPUT=data and import its results with `kernel pull --from DIR`."
            )
        self._competition = workspace.competition
        self._last_push_path = workspace.root / LAST_PUSH_FILE

    @cached_property
    def _kaggle(self) -> KaggleClient:
        return KaggleClient(self._competition)

    def resolve_kernel(self, name: str | None) -> KernelRef:
        """Return the kernel that `name` gives as [USER/]SLUG[/VERSION], or for None the workspace's last push."""
        if name is None:
            if not self._last_push_path.exists():
                raise DigitsError("No kernel was pushed from this workspace. Push one, or name one as USER/SLUG.")
            name = LastPush.read(self._last_push_path).kernel
        match = KERNEL_NAME_PATTERN.fullmatch(name)
        if not match:
            raise DigitsError(f"A kernel is named USER/SLUG or USER/SLUG/VERSION, but got {name!r}.")
        owner = match["owner"] or self._kaggle.api.get_config_value("username")
        return KernelRef(owner, match["slug"], int(match["version"]) if match["version"] else None)

    def push_kernel(self, directory: Path) -> KernelRef:
        """Start a new version of the kernel in `directory`, and record it as the workspace's last push.

        The request is never retried, since each push that arrives spends GPU time.
        """
        metadata = self._load_metadata(directory)
        requested = self.resolve_kernel(metadata.id)
        metadata.id = str(requested)
        response = self._send_push(metadata, directory)
        if response.error:
            raise DigitsError(
                f"Kaggle did not start the kernel: {self._sanitize_message(response.error)} If GPU time or sessions "
                "have run out, wait, or stop another kernel on the website. GPUs also need a verified phone number."
            )
        version = response.version_number or None
        # Kaggle derives a new kernel's slug from its title, so it can differ from the requested one.
        if match := PUSHED_REF_PATTERN.search(response.ref):
            pushed = KernelRef(match["owner"], match["slug"], version)
        else:
            pushed = KernelRef(requested.owner, requested.slug, version)
        LastPush(kernel=str(pushed)).write(self._last_push_path)
        if response.invalid_competition_sources:
            raise DigitsError(
                f"Kaggle started {pushed} without the data of {', '.join(response.invalid_competition_sources)}, so it "
                f"will fail. {self._kaggle.format_rules_hint()} Then push again.",
                pushed.summarize(),
            )
        return pushed

    def get_status(self, kernel: KernelRef) -> tuple[str, str | None]:
        """Return the status of `kernel`, and the reason if it failed."""
        response = self._send_read_request("get_kernel_session_status", "ApiGetKernelSessionStatusRequest", kernel, {})
        reason = self._sanitize_message(response.failure_message) if response.failure_message else None
        return response.status.name.lower(), reason

    def wait_for_results(self, kernel: KernelRef, archive_path: Path, progress: Progress) -> str:
        """Wait until `kernel` has ended, and then call `download_results`. Both steps continue after an outage.

        Args:
            kernel: The kernel to wait for.
            archive_path: Where to save its `results.zip`.
            progress: Receives each change of its status, and the start of each outage.
        """
        self._wait_until_finished(kernel, progress)
        return _call_during_wait(lambda: self.download_results(kernel, archive_path), progress)

    def download_results(self, kernel: KernelRef, archive_path: Path) -> str:
        """Save the `results.zip` of `kernel` as `archive_path`, and return its log.

        No file name that Kaggle lists is used as a path.

        Raises:
            DigitsError: If the kernel has not ended, has failed, or wrote no results.
        """
        status, reason = self.get_status(kernel)
        details = {**kernel.summarize(), "status": status}
        if status in UNFINISHED_STATUSES:
            raise DigitsError(f"{kernel} is still {status}. To wait for it: kaggle-digits kernel pull --wait", details)
        results_url, log = self._find_output(kernel)
        if status != "complete" or not results_url:
            raise DigitsError(_describe_failure(kernel, status, reason, log, has_results=bool(results_url)), details)
        with self._kaggle.translate_errors("download the kernel's results"):
            self._kaggle.download_url(results_url, archive_path)
        return log

    def _wait_until_finished(self, kernel: KernelRef, progress: Progress) -> None:
        unknown_poll_count = 0
        reported_status = None
        while True:
            try:
                status, _ = _call_during_wait(lambda: self.get_status(kernel), progress)
                unknown_poll_count = 0
            except UnknownKernelError:
                unknown_poll_count += 1
                if unknown_poll_count > MAX_UNKNOWN_POLL_COUNT:
                    raise
                status = reported_status or "queued"
            if status not in UNFINISHED_STATUSES:
                return
            if status != reported_status:
                progress.say(f"{kernel} is {status}. It continues if you stop waiting.")
                reported_status = status
            time.sleep(STATUS_POLL_FACTOR * get_timeout_seconds())

    def _load_metadata(self, directory: Path) -> KernelMetadata:
        """Return the metadata in `directory` with an absolute `code_file`, or raise if the kernel cannot be pushed."""
        metadata_path = directory / METADATA_FILE
        try:
            metadata = validate_config(KernelMetadata, json.loads(metadata_path.read_bytes()), "It")
            code_path = (directory / metadata.code_file).resolve()
            byte_count = code_path.stat().st_size
        except (OSError, ValueError, DigitsError) as error:
            cause = str(error) if isinstance(error, OSError) else f"{METADATA_FILE}: {error}"
            raise DigitsError(
                f"{directory} holds no complete kernel ({cause}). "
                "Build one with `kaggle-digits kernel build --out DIR`."
            ) from None
        if not code_path.is_relative_to(directory.resolve()):
            raise DigitsError(f"The code_file of {metadata_path} is outside {directory}, so it was not sent.")
        if byte_count >= MAX_SOURCE_BYTES:
            raise DigitsError(
                f"{code_path.name} has {byte_count:,} bytes, and Kaggle takes under {MAX_SOURCE_BYTES:,}."
            )
        if self._competition not in metadata.competition_sources:
            raise DigitsError(
                f"This workspace belongs to {self._competition}, but {metadata_path} attaches "
                f"{metadata.competition_sources}. Build it again here."
            )
        metadata.code_file = str(code_path)
        return metadata

    def _send_push(self, metadata: KernelMetadata, directory: Path) -> Any:
        """Return the service's response. The client reads a temporary copy of the metadata."""
        with tempfile.TemporaryDirectory() as staging_directory, self._kaggle.translate_errors("push the kernel"):
            files.write_text(Path(staging_directory, METADATA_FILE), metadata.to_json())
            try:
                return self._kaggle.call_with_token_refresh(lambda: self._kaggle.api.kernels_push(staging_directory))
            except requests.RequestException as error:
                if get_http_status(error) in CLIENT_ERROR_STATUSES:
                    raise
                raise DigitsError(
                    f"{self._kaggle.describe_error(error, 'confirm the push')} The kernel may have started anyway: "
                    f"run `kaggle-digits kernel status {metadata.id}` before you push again."
                ) from None
            except ValueError as error:
                cause = self._kaggle.redact_secrets(str(error))[:MAX_CLIENT_ERROR_LENGTH]
                raise DigitsError(f"Cannot push {directory}: {cause}") from None

    def _find_output(self, kernel: KernelRef) -> tuple[str | None, str]:
        """Return the URL of the kernel's results, if there are any, and its log."""
        log = ""
        page_token = None
        seen_tokens = set()
        while True:
            paging = {"page_size": OUTPUT_PAGE_SIZE, "page_token": page_token}
            page = self._send_read_request(
                "list_kernel_session_output", "ApiListKernelSessionOutputRequest", kernel, paging
            )
            log = log or self._kaggle.redact_secrets(_parse_log(page.log))
            results_url = next((file.url for file in page.files or [] if file.file_name == RESULTS_FILE), None)
            page_token = page.next_page_token
            if results_url or not page_token or page_token in seen_tokens:
                return results_url, log
            seen_tokens.add(page_token)

    def _send_read_request(
        self, method: str, request_type: str, kernel: KernelRef, extra_fields: Mapping[str, object]
    ) -> Any:
        """Call the service directly, since the client's wrappers report stale credentials as a wrong slug."""
        with self._kaggle.translate_errors(f"look up {kernel}"):
            from kagglesdk.kernels.types import kernels_api_service

            request = getattr(kernels_api_service, request_type)()
            fields = {
                **extra_fields,
                "user_name": kernel.owner,
                "kernel_slug": kernel.slug,
                "version_label": f"v{kernel.version}" if kernel.version else None,
            }
            try:
                return call_with_retry(
                    lambda: self._kaggle.send_request("kernels.kernels_api_client", method, request, fields)
                )
            except requests.HTTPError as error:
                http_status = get_http_status(error)
                if http_status not in (HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND):
                    raise
                raise UnknownKernelError(
                    f"Kaggle shows you no kernel {kernel} ({http_status}). Check its name and your account."
                ) from None

    def _sanitize_message(self, text: str) -> str:
        """Return a message from Kaggle as one sentence, without secrets or control characters."""
        words = _strip_control_sequences(self._kaggle.redact_secrets(text)).split()
        return " ".join(words)[:MAX_QUOTED_TEXT_LENGTH].rstrip(".") + "."


def _call_during_wait[T](call: Callable[[], T], progress: Progress) -> T:
    return call_with_outage_retry(call, MAX_OUTAGE_FACTOR * get_timeout_seconds(), progress)


def _describe_failure(kernel: KernelRef, status: str, reason: str | None, log: str, *, has_results: bool) -> str:
    if status == "complete":
        sentences = [f"{kernel} wrote no {RESULTS_FILE}."]
    else:
        sentences = [f"{kernel} ended with the status {status}."]
    if reason:
        sentences.append(reason)
    if has_results:
        sentences.append(f"It left a {RESULTS_FILE}, which `kernel pull --from` imports if you download it.")
    sentences.append(f"See {kernel.url}")
    lines = [" ".join(sentences)]
    log_tail = log.strip().splitlines()[-LOG_TAIL_LINE_COUNT:]
    if log_tail:
        lines.append("Its log ends:")
        lines += [f"  {line[:MAX_QUOTED_TEXT_LENGTH]}" for line in log_tail]
    return "\n".join(lines)


def _parse_log(log: str) -> str:
    """Return what a kernel printed, which Kaggle stores as a JSON list of events."""
    try:
        return _strip_control_sequences("".join(event["data"] for event in json.loads(log)))
    except (ValueError, KeyError, TypeError):
        return _strip_control_sequences(log)


def _strip_control_sequences(text: str) -> str:
    return CONTROL_SEQUENCE_PATTERN.sub("", text)
