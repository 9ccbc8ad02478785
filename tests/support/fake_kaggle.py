"""A fake Kaggle server on the loopback interface. The real client uses it as its proxy, so no request leaves."""

import base64
import csv
import io
import json
import os
import threading
import time
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

USER = "learner"
KEY = "0123456789abcdef0123456789abcdef"
TOKEN = "KGAT_0123456789abcdef"
VALID_AUTHORIZATIONS = ("Basic " + base64.b64encode(f"{USER}:{KEY}".encode()).decode(), f"Bearer {TOKEN}")
REFRESH_TOKEN = "KGRT_0123456789abcdef"
OAUTH_TOKEN_SECONDS = 12 * 3600

ARCHIVE_URL = "http://localhost/archive.zip?signature=private"
DEFAULT_PAGE_SIZE = 20
FIRST_REF = 1000
MAX_HANG_SECONDS = 60
SHUTDOWN_POLL_SECONDS = 0.01


class FakeKaggleServer(ThreadingHTTPServer):
    """Serves one competition while it is used as a context manager.

    A call is named by the last segment of its URL's path: an API method, `Upload` or `archive.zip`. `faults[name]`
    lists what happens to the next calls of that name:

    - An integer: an error response with that status.
    - "drop" or "hang": the connection is closed, or left open, before the call has any effect.
    - "lose" or "hang-after": the same, after the call has had its effect.
    - "truncate": the connection is closed after half of the response's body.
    - "outage": this call and every other get a 503, for `outage_seconds`.
    - "expire": the OAuth access token expires, just before the call.

    Args:
        archive: The bytes of the competition's zip.
        true_labels: The label of each test image, by id.
    """

    daemon_threads = True

    def __init__(self, archive, true_labels):
        super().__init__(("127.0.0.1", 0), FakeKaggleHandler)
        self.slug = "digit-recognizer"
        self.archive = archive
        self.true_labels = true_labels
        self.daily_limit = 5
        self.leaderboard = []
        self.private_leaderboard = None  # A competition that has one is closed.
        self.has_entered = True
        self.team_name = "Learner"
        self.user_rank = 0
        self.scoring_error = None
        self.polls_before_score = 1
        self.faults = defaultdict(list)
        self.outage_seconds = 0
        self.outage_end_time = 0
        self.oauth_token = None  # The access token that is valid now.

        self.calls = []
        self.blobs = {}
        self.submissions = []
        self.hang_started = threading.Event()
        self.hang_released = threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(SHUTDOWN_POLL_SECONDS,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.hang_released.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """Ignore the broken pipes of clients that were killed or timed out."""

    def create_environ(self, home):
        """Return an environment in which the client has a valid key, uses `home`, and reaches only this server."""
        environ = {
            name: value
            for name, value in os.environ.items()
            if not name.upper().startswith(("KAGGLE", "XDG_", "VERBOSE")) and not name.lower().endswith("_proxy")
        }
        proxy_url = f"http://127.0.0.1:{self.server_port}"
        return environ | {
            "http_proxy": proxy_url,
            "https_proxy": proxy_url,
            "no_proxy": "",
            "NO_PROXY": "",
            "KAGGLE_API_ENVIRONMENT": "LOCALHOST",
            "KAGGLE_USERNAME": USER,
            "KAGGLE_KEY": KEY,
            "HOME": str(home),
        }

    def add_submission(self, description, score=None, **fields):
        """List a submission, and return its row. `fields` override the row's values."""
        row = {
            "ref": FIRST_REF + len(self.submissions),
            "date": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.000Z"),
            "description": description,
            "status": "COMPLETE",
            "teamName": self.team_name,
        }
        if score is not None:
            row["publicScore"] = f"{score:.5f}"
        row.update(fields)
        self.submissions.append(row)
        return row

    def fill_leaderboard(self, scores):
        """List one team for each of `scores`, in that order. The team names contain rich markup."""
        self.leaderboard = [
            {
                "teamId": rank,
                "teamName": f"[b]team {rank}",
                "score": f"{score:.5f}",
                "submissionDate": "2026-01-02T03:04:05Z",
            }
            for rank, score in enumerate(scores, start=1)
        ]

    def is_authorized(self, authorization):
        """Return whether an `Authorization` header has the key, the token or the current OAuth access token."""
        has_oauth_token = self.oauth_token is not None and authorization == f"Bearer {self.oauth_token}"
        return has_oauth_token or authorization in VALID_AUTHORIZATIONS

    def generate_access_token(self, request):
        """Return the status and the body of the response to a `request` that refreshes the OAuth access token."""
        if request["refreshToken"] != REFRESH_TOKEN:
            return create_error_response(401, "Unauthenticated")
        self.oauth_token = f"oauth-{len(self.calls)}"
        return 200, {"token": self.oauth_token, "expiresIn": OAUTH_TOKEN_SECONDS}

    def handle_api_call(self, call, request):
        """Return the status and the body of the response to the API method `call`, given its JSON `request`."""
        if call == "IntrospectToken":
            return 200, {"active": request["token"] == TOKEN, "username": USER}
        if request.get("competitionName", self.slug) != self.slug:
            return create_error_response(403, "Permission denied")
        if call == "GetCompetition":
            return 200, {
                "userHasEntered": self.has_entered,
                "maxDailySubmissions": self.daily_limit,
                "userRank": self.user_rank,
                "deadline": "2020-01-01T00:00:00Z" if self.private_leaderboard else "2999-01-01T00:00:00Z",
            }
        if call == "GetLeaderboard":
            is_private = self.private_leaderboard and not request.get("overridePublic")
            return 200, _get_page(self.private_leaderboard if is_private else self.leaderboard, request)
        if not self.has_entered:
            return create_error_response(403, "You must accept this competition's rules")
        match call:
            case "DownloadDataFiles":
                return 302, {}
            case "GetSubmissionLimits":
                return 200, self._get_limits()
            case "StartSubmissionUpload":
                token = f"blob-{len(self.calls)}"
                return 200, {"token": token, "createUrl": f"http://localhost/{token}/Upload"}
            case "CreateSubmission":
                return self._create_submission(request)
            case "GetSubmission":
                return 200, self._get_submission(request["ref"])
            case "ListSubmissions":
                return 200, _get_page(self.submissions[::-1], request)
        return create_error_response(404, "No such call")

    def _get_limits(self):
        used_count = len(self.submissions)
        if used_count == 0:
            return {}  # As for an account that has no team yet.
        return {"numToday": used_count, "numTotal": used_count, "numAllowedNow": max(0, self.daily_limit - used_count)}

    def _get_submission(self, ref):
        row = next(row for row in self.submissions if row["ref"] == ref)
        if self.calls.count("GetSubmission") > self.polls_before_score:
            return row
        return {"ref": ref, "date": row["date"], "status": "PENDING"}

    def _create_submission(self, request):
        if len(self.submissions) >= self.daily_limit:
            return create_error_response(400, "Daily allowance used")
        _header, *rows = csv.reader(io.StringIO(self.blobs[request["blobFileTokens"]].decode()))
        labels = dict(rows)
        correct_count = sum(labels[image_id] == label for image_id, label in self.true_labels.items())
        description = request["submissionDescription"]
        if self.scoring_error:
            row = self.add_submission(description, status="ERROR", errorDescription=self.scoring_error)
            return 200, {"ref": row["ref"]}
        row = self.add_submission(description, correct_count / len(self.true_labels))
        return 200, {"ref": row["ref"], "message": "Successfully submitted"}


def sign_in_with_oauth(monkeypatch, home, refresh_token=REFRESH_TOKEN):
    """Leave this process only OAuth credentials whose access token expired a minute ago, and return their path."""
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.delenv("KAGGLE_KEY")
    credentials = {
        "refresh_token": refresh_token,
        "access_token": "oauth-expired",
        "access_token_expiration": (datetime.now(UTC) - timedelta(minutes=1)).isoformat(),
        "username": USER,
    }
    path = home / ".kaggle/credentials.json"
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(credentials))
    return path


def create_error_response(status, message):
    """Return the status and the body of an error response, in Kaggle's format."""
    return status, {"error": {"code": status, "message": message}}


def _get_page(rows, request):
    start = int(request.get("pageToken") or 0)
    end = start + min(DEFAULT_PAGE_SIZE, request.get("pageSize", DEFAULT_PAGE_SIZE))
    return {"submissions": rows[start:end], "nextPageToken": str(end) if end < len(rows) else ""}


class FakeKaggleHandler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        path_segments = urlsplit(self.path).path.split("/")
        call = path_segments[-1]
        request_body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.calls.append(call)
        fault = self._take_fault(call)
        if fault in ("drop", "hang"):
            self._close_without_response(hang=fault == "hang")
            return

        if isinstance(fault, int):
            status, body = create_error_response(fault, f"Fault for the key {KEY}")
        else:
            status, body = self._handle_call(path_segments, request_body)

        if fault in ("lose", "hang-after"):
            self._close_without_response(hang=fault == "hang-after")
        else:
            self._write_response(status, body, truncate=fault == "truncate")

    do_GET = do_PUT = do_POST

    def _take_fault(self, call):
        fault = self.server.faults[call].pop(0) if self.server.faults[call] else None
        if fault == "expire":
            self.server.oauth_token = None
        if fault == "outage":
            self.server.outage_end_time = time.monotonic() + self.server.outage_seconds
        return 503 if time.monotonic() < self.server.outage_end_time else fault

    def _handle_call(self, path_segments, request_body):
        call = path_segments[-1]
        if call == "archive.zip":
            return 200, self.server.archive
        if call == "Upload":
            self.server.blobs[path_segments[-2]] = request_body
            return 200, {}
        if call == "GenerateAccessToken" and "Authorization" not in self.headers:
            return self.server.generate_access_token(json.loads(request_body))
        if call != "IntrospectToken" and not self.server.is_authorized(self.headers.get("Authorization")):
            return create_error_response(401, "Unauthenticated")
        return self.server.handle_api_call(call, json.loads(request_body))

    def _write_response(self, status, body, *, truncate):
        is_archive = isinstance(body, bytes)
        content = body if is_archive else json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/zip" if is_archive else "application/json")
        self.send_header("Content-Length", str(len(content)))
        if status == 302:
            self.send_header("Location", ARCHIVE_URL)
        self.end_headers()
        self.wfile.write(content[: len(content) // 2] if truncate else content)

    def _close_without_response(self, *, hang):
        if hang:
            self.server.hang_started.set()
            self.server.hang_released.wait(MAX_HANG_SECONDS)
        self.close_connection = True
