"""Upload a file at most once, and reconcile the ledger with the competition's list of submissions."""

import os
import re
import time
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial

from kaggle_digits.competition.checks import CheckedSubmission
from kaggle_digits.competition.ledger import (
    HASH_PREFIX_LENGTH,
    Ledger,
    create_tag,
    format_description,
    mark_entry_failed,
    update_entry,
)
from kaggle_digits.competition.protocol import Competition, LostResponseError
from kaggle_digits.competition.retries import call_with_outage_retry, get_timeout_seconds
from kaggle_digits.errors import DigitsError
from kaggle_digits.progress import Progress
from kaggle_digits.store.schemas.ledger import LedgerEntry
from kaggle_digits.submission.template import hash_text
from kaggle_digits.utils import files

MAX_MESSAGE_LENGTH = 400  # A description that the competition truncated would lose its tag.
SURROGATE_PATTERN = re.compile("[\ud800-\udfff]")  # Python decodes the bytes of an invalid argument to surrogates.

# Durations, as multiples of `get_timeout_seconds()`.
SCORE_TIMEOUT_FACTOR = 4  # Of the delays between polls, so that an outage does not count.
MAX_SCORE_OUTAGE_FACTOR = 30
INITIAL_SCORE_POLL_FACTOR = 1 / 40
MAX_SCORE_POLL_FACTOR = 1 / 4
LIST_POLL_FACTOR = 1 / 8
LOST_RESPONSE_TIMEOUT_FACTOR = 1 / 2
GRACE_PERIOD_FACTOR = 2  # An upload that is not listed this long after its commit never arrived.

SCORE_POLL_BACKOFF = 1.5


def check_message(message: str | None) -> None:
    """Raise if `message` cannot be sent as a submission's description."""
    if not message:
        return
    if len(message) > MAX_MESSAGE_LENGTH:
        raise DigitsError(f"The message may have {MAX_MESSAGE_LENGTH} characters, but has {len(message):,}.")
    if SURROGATE_PATTERN.search(message):
        raise DigitsError("The message is not UTF-8 text. Check the terminal's encoding.")


def check_allowance(allowance: int | None) -> None:
    """Raise if `allowance`, the number of submissions that remain today, is zero."""
    if allowance != 0:
        return
    now = datetime.now(UTC)
    next_midnight = (now + timedelta(days=1)).replace(hour=0, minute=0, second=0)
    hours, minutes = divmod(int((next_midnight - now).total_seconds()) // 60, 60)
    raise DigitsError(
        f"Today's allowance of submissions is spent. The daily limit renews at 00:00 UTC, in {hours} h "
        f"{minutes} min. `kaggle-digits train` works meanwhile, and its run will be reused."
    )


class DuplicateSubmissionError(DigitsError):
    """The file was already submitted, as `entry`."""

    def __init__(self, entry: LedgerEntry) -> None:
        outcome = entry.status if entry.public_score is None else f"score {entry.public_score:.5f}"
        super().__init__(
            f"This file was already sent on {entry.time} (ref {entry.ref}, {outcome}). "
            "To send it once more, add --again."
        )


@dataclass(frozen=True)
class UploadOutcome:
    entry: LedgerEntry
    is_new: bool  # False if `entry` is an earlier upload of the same file.


@dataclass(frozen=True)
class Submitter:
    competition: Competition
    ledger: Ledger
    progress: Progress
    team: str | None = None

    def sync_ledger(self) -> None:
        """Update the ledger from the competition's list. In a read-only workspace, update it in memory only."""
        if self.ledger.directory.exists() and not os.access(self.ledger.directory, os.W_OK):
            self.progress.say("The workspace is read-only, so the ledger is not saved.")
            self.ledger.merge_submissions(self.competition.list_submissions())
            return
        with self.ledger.lock_for_update():
            self._reconcile_ledger()

    def upload_submission(
        self, submission: CheckedSubmission, message: str | None, *, again: bool = False, reuse: bool = False
    ) -> UploadOutcome:
        """Upload a file, unless an interrupted upload of it turns out to have arrived.

        Args:
            submission: The file's text, and the run that made it.
            message: The description. By default it is the run's name.
            again: Whether to upload a file that was submitted before.
            reuse: Whether to return the earlier entry of such a file, instead of raising.

        Raises:
            DuplicateSubmissionError: If the file was submitted before, and neither `again` nor `reuse` is set.
            DigitsError: If no allowance remains, or the upload fails.
        """
        sha256 = hash_text(submission.text)
        with self.ledger.lock_for_update():
            earlier_entry = self.ledger.find_upload(sha256, self.team)
            was_interrupted = earlier_entry is not None and earlier_entry.is_unconfirmed
            self._reconcile_ledger()
            if earlier_entry and was_interrupted and earlier_entry.ref:
                return UploadOutcome(earlier_entry, is_new=False)

            duplicate_entry = self.ledger.find_upload(sha256, self.team)
            if duplicate_entry and not again:
                if reuse:
                    return UploadOutcome(duplicate_entry, is_new=False)
                raise DuplicateSubmissionError(duplicate_entry)

            check_allowance(self.competition.get_allowance())
            entry = self._create_entry(submission, sha256, message)
            self._upload_entry(entry, submission.text, sha256)
            return UploadOutcome(entry, is_new=True)

    def wait_for_score(self, entry: LedgerEntry) -> None:
        """Poll until `entry` has a score, and update it. After a timeout or a lasting error it stays pending."""
        if entry.status != "pending" or entry.ref is None:
            return
        timeout_seconds = get_timeout_seconds()
        get_submission = partial(self.competition.get_submission, entry.ref)
        remaining_seconds = SCORE_TIMEOUT_FACTOR * timeout_seconds
        delay_seconds = INITIAL_SCORE_POLL_FACTOR * timeout_seconds
        self.progress.say("Waiting for the score.")
        while True:
            try:
                submission = call_with_outage_retry(
                    get_submission, MAX_SCORE_OUTAGE_FACTOR * timeout_seconds, self.progress
                )
            except DigitsError as error:
                self.progress.say(str(error))
                return
            if submission and submission.status != "pending":
                with self.ledger.lock_for_update():
                    self.ledger.merge_submissions([submission])
                update_entry(entry, submission)  # Locking reloaded the ledger, so it no longer holds this object.
                return
            remaining_seconds -= delay_seconds
            if remaining_seconds < 0:
                return
            time.sleep(delay_seconds)
            delay_seconds = min(delay_seconds * SCORE_POLL_BACKOFF, MAX_SCORE_POLL_FACTOR * timeout_seconds)

    def _create_entry(self, submission: CheckedSubmission, sha256: str, message: str | None) -> LedgerEntry:
        entry = LedgerEntry(
            time=files.format_timestamp(),
            message=message or "kaggle-digits",
            tag=create_tag(sha256),
            sha256=sha256,
            team=self.team,
            changed_rows=self.ledger.count_changed_rows(submission.text, self.team, self.progress),
        )
        if run := submission.run:
            entry.message = message or run.name
            entry.run = run.name
            entry.preset = run.record.preset
            entry.validation_accuracy = run.record.validation_accuracy
            entry.recipe = run.stored_recipe or run.record.model_dump(include={"parts"})
        return entry

    def _upload_entry(self, entry: LedgerEntry, text: str, sha256: str) -> None:
        """Store a copy of the file and the entry, and only then upload the copy."""
        entry.file = f"files/{sha256[:HASH_PREFIX_LENGTH]}.csv"
        copy_path = self.ledger.directory / entry.file
        files.write_text(copy_path, text)
        self.ledger.entries.append(entry)
        self.ledger.save_entries()

        def record_commit() -> None:
            entry.committed = files.format_timestamp()
            self.ledger.save_entries()

        self.progress.say("Uploading.")
        try:
            entry.ref = self.competition.submit_file(copy_path, format_description(entry), record_commit)
        except LostResponseError as error:
            self._confirm_upload(entry, error)
        except DigitsError as error:
            mark_entry_failed(entry, str(error))
            raise

    def _confirm_upload(self, entry: LedgerEntry, cause: LostResponseError) -> None:
        """Raise unless the competition lists the upload whose response was lost."""
        self.progress.say("The response was lost. Looking for the submission in the competition's list.")
        try:
            self._poll_until_listed([entry], time.time() + LOST_RESPONSE_TIMEOUT_FACTOR * get_timeout_seconds())
        except DigitsError as error:
            self.progress.say(str(error))
        if entry.is_unconfirmed:
            raise DigitsError(
                f"{cause} The submission may have arrived. Run the same command again: "
                "it checks the competition's list first, and sends only if the file is not there."
            ) from None

    def _reconcile_ledger(self) -> None:
        """Merge the competition's list, and fail each upload that is still unlisted after the grace period."""
        committed_entries = []
        last_commit_time = 0.0
        for entry in self.ledger.entries:
            if entry.is_unconfirmed and entry.committed:
                committed_entries.append(entry)
                last_commit_time = max(last_commit_time, datetime.fromisoformat(entry.committed).timestamp())
        if committed_entries:
            self.progress.say("An earlier upload was interrupted. Checking whether it arrived.")
        # A commit time from another machine's clock may be in the future.
        deadline = min(last_commit_time, time.time()) + GRACE_PERIOD_FACTOR * get_timeout_seconds()
        self._poll_until_listed(committed_entries, deadline)

        for entry in self.ledger.entries:
            if entry.is_unconfirmed:
                mark_entry_failed(entry, "The upload was interrupted, and never arrived.")

    def _poll_until_listed(self, entries: list[LedgerEntry], deadline: float) -> None:
        """Merge the competition's list at least once, and until it has `entries` or `time.time()` passes `deadline`."""
        self.ledger.merge_submissions(self.competition.list_submissions())
        while any(entry.is_unconfirmed for entry in entries) and time.time() < deadline:
            time.sleep(LIST_POLL_FACTOR * get_timeout_seconds())
            self.ledger.merge_submissions(self.competition.list_submissions())
