"""A competition on Kaggle."""

from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from functools import cached_property
from http import HTTPStatus
from pathlib import Path
from typing import Any

import requests

from kaggle_digits.competition.http_errors import get_http_status
from kaggle_digits.competition.kaggle_client import KaggleClient
from kaggle_digits.competition.protocol import LeaderboardEntry, LostResponseError, Submission
from kaggle_digits.competition.retries import call_with_retry
from kaggle_digits.errors import DigitsError
from kaggle_digits.utils import files

PAGE_SIZE = 100
CLIENT_ERROR_STATUSES = range(400, 500)


class KaggleCompetition:
    """Implements `Competition` for the competition that `slug` names. It signs in on the first call.

    It calls the SDK's competition service, since `KaggleApi`'s wrappers hide page tokens and which step failed.
    """

    def __init__(self, slug: str) -> None:
        self.slug = slug

    @cached_property
    def client(self) -> KaggleClient:
        return KaggleClient(self.slug)

    def get_allowance(self) -> int | None:
        with self.client.translate_errors("check your entry"):
            details = self._get_details()
            if not details.user_has_entered:
                raise DigitsError(f"You have not joined {self.slug} yet. {self.client.format_rules_hint()}")
            limits = self._send_with_retry("get_submission_limits", "ApiGetSubmissionLimitsRequest")
        if limits.num_allowed_now or limits.num_today or limits.limited_by_total:
            return int(limits.num_allowed_now)
        # An account that has no team yet gets all zeros.
        return int(details.max_daily_submissions) or None

    def download_files(self, output_directory: Path) -> None:
        with self.client.translate_errors("download the data"):
            response = self._send_with_retry("download_data_files", "ApiDownloadDataFilesRequest")
            self.client.save_response(response, output_directory / f"{self.slug}.zip")

    def submit_file(self, path: Path, description: str, before_commit: Callable[[], None]) -> int:
        upload_token = self._upload_file(path)
        before_commit()
        return self._create_submission(upload_token, description)

    def get_submission(self, ref: int) -> Submission | None:
        with self.client.translate_errors("fetch the score"):
            try:
                row = call_with_retry(lambda: self._send_request("get_submission", "ApiGetSubmissionRequest", ref=ref))
            except requests.HTTPError as error:
                if get_http_status(error) == HTTPStatus.NOT_FOUND:
                    return None
                raise
            return self._parse_submission(row)

    def list_submissions(self) -> list[Submission]:
        with self.client.translate_errors("list your submissions"):
            return [self._parse_submission(row) for row in self._iterate_submission_rows()]

    def get_leaderboard(self) -> list[LeaderboardEntry]:
        with self.client.translate_errors("show the leaderboard"):
            details = self._get_details()
            own_team_name = self._find_own_team_name() if details.user_has_entered else None
            # Without `override_public`, a closed competition returns its private leaderboard.
            rows = self._iterate_rows("get_leaderboard", "ApiGetLeaderboardRequest", override_public=True)
            # A team that is overtaken between two requests is on both pages.
            rows_by_team = {(row.team_id, row.team_name): row for row in rows}
            rows_by_rank = dict(enumerate(rows_by_team.values(), start=1))
            # `user_rank` may be out of date by now, so it is used only if the name does not identify one team.
            matching_ranks = [rank for rank, row in rows_by_rank.items() if row.team_name == own_team_name]
            own_rank = matching_ranks[0] if len(matching_ranks) == 1 else _get_public_rank(details)
            return [
                LeaderboardEntry(
                    rank=rank,
                    team=row.team_name,
                    score=_parse_score(row.score),
                    time=files.format_timestamp(row.submission_date) if row.submission_date else None,
                    is_own_team=rank == own_rank,
                )
                for rank, row in rows_by_rank.items()
            ]

    def _upload_file(self, path: Path) -> str:
        """Upload a file, and return the token from which a submission can be created."""
        with self.client.translate_errors("upload the file"):
            file_stat = path.stat()
            upload = self._send_with_retry(
                "start_submission_upload",
                "ApiStartSubmissionUploadRequest",
                file_name=path.name,
                content_length=file_stat.st_size,
                last_modified_epoch_seconds=int(file_stat.st_mtime),
            )
            if not self.client.upload_file(path, upload.create_url):
                raise DigitsError("The upload failed, and no submission was made. Run the same command again.")
        return str(upload.token)

    def _create_submission(self, upload_token: str, description: str) -> int:
        """Return the new submission's ref. The request is not idempotent, so it is never retried."""
        with self.client.translate_errors("accept the submission"):
            try:
                response = self._send_request(
                    "create_submission",
                    "ApiCreateSubmissionRequest",
                    competition_name=self.slug,
                    blob_file_tokens=upload_token,
                    submission_description=description,
                )
            except Exception as error:
                if get_http_status(error) in CLIENT_ERROR_STATUSES:
                    raise
                raise LostResponseError(self.client.describe_error(error, "confirm the submission")) from None
        if not response.ref:
            raise LostResponseError(
                f"Kaggle gave the submission no ref. {self.client.redact_secrets(response.message)}"
            )
        return int(response.ref)

    def _get_details(self) -> Any:
        return self._send_with_retry("get_competition", "ApiGetCompetitionRequest")

    def _find_own_team_name(self) -> str | None:
        latest_row = next(self._iterate_submission_rows(), None)
        return str(latest_row.team_name) if latest_row else None

    def _iterate_submission_rows(self) -> Iterator[Any]:
        return self._iterate_rows("list_submissions", "ApiListSubmissionsRequest")

    def _iterate_rows(self, method: str, request_type: str, **fields: Any) -> Iterator[Any]:
        """Yield the rows of every page. A repeated page token ends the iteration."""
        page_token = None
        used_page_tokens = set()
        while True:
            page = self._send_with_retry(method, request_type, page_size=PAGE_SIZE, page_token=page_token, **fields)
            yield from page.submissions or []
            page_token = page.next_page_token
            if not page_token or page_token in used_page_tokens:
                return
            used_page_tokens.add(page_token)

    def _send_with_retry(self, method: str, request_type: str, **fields: Any) -> Any:
        """Send an idempotent request about this competition."""
        return call_with_retry(lambda: self._send_request(method, request_type, competition_name=self.slug, **fields))

    def _send_request(self, method: str, request_type: str, **fields: Any) -> Any:
        from kagglesdk.competitions.types import competition_api_service

        request = getattr(competition_api_service, request_type)()
        return self.client.send_request("competitions.competition_api_client", method, request, fields)

    def _parse_submission(self, row: Any) -> Submission:
        return Submission(
            ref=row.ref,
            time=files.format_timestamp(row.date),
            description=row.description,
            status=row.status.name.lower(),
            public_score=_parse_score(row.public_score),
            private_score=_parse_score(row.private_score),
            error=self.client.redact_secrets(row.error_description) or None,
        )


def _get_public_rank(details: Any) -> int | None:
    """Return the user's rank in `details`, or None after its deadline, when it may be the private one."""
    is_closed = details.deadline is not None and details.deadline.replace(tzinfo=UTC) < datetime.now(UTC)
    return None if is_closed else int(details.user_rank)


def _parse_score(text: str) -> float | None:
    return float(text) if text else None
