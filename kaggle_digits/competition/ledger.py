"""The ledger: one line of JSON for each upload, and a copy of each uploaded file."""

import re
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from operator import ne
from pathlib import Path

from kaggle_digits.competition.protocol import Submission
from kaggle_digits.progress import Progress
from kaggle_digits.store.run import Run
from kaggle_digits.store.schemas.ledger import LedgerEntry
from kaggle_digits.submission.template import read_labels
from kaggle_digits.utils import files

HASH_PREFIX_LENGTH = 12
TAG_SUFFIX_LENGTH = 6
TAG_PATTERN = re.compile(rf"\s*\[kd:([0-9a-f]{{{HASH_PREFIX_LENGTH}}}-[0-9a-f]{{{TAG_SUFFIX_LENGTH}}})\]$")


def create_tag(sha256: str) -> str:
    """Return a unique tag for an upload of the file with this `sha256`, to find it in the competition's list."""
    return f"{sha256[:HASH_PREFIX_LENGTH]}-{uuid.uuid4().hex[:TAG_SUFFIX_LENGTH]}"


def format_description(entry: LedgerEntry) -> str:
    """Return the description to send for `entry`: its message and its tag."""
    return f"{entry.message} [kd:{entry.tag}]"


def update_entry(entry: LedgerEntry, submission: Submission) -> None:
    """Copy the outcome of `submission` to `entry`."""
    entry.ref = submission.ref
    entry.status = submission.status
    entry.public_score = submission.public_score
    entry.private_score = submission.private_score
    entry.error = submission.error
    entry.team = submission.team


def mark_entry_failed(entry: LedgerEntry, reason: str) -> None:
    """Record that the upload of `entry` created no submission, for this `reason`."""
    entry.status = "error"
    entry.error = reason


class Ledger:
    """The entries of `ledger.jsonl` in `directory`. Change them only inside `lock_for_update`."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.path = directory / "ledger.jsonl"
        self.entries = self._read_entries()

    @contextmanager
    def lock_for_update(self) -> Iterator[None]:
        """Lock the ledger against other processes and reload it. Save it on exit, also after an exception."""
        timeout_message = "Another kaggle-digits is sending from this workspace. Try again when it ends."
        with files.acquire_lock(self.directory / ".lock", timeout_message):
            files.remove_temporary_files(self.directory)
            self.entries = self._read_entries()
            try:
                yield
            finally:
                self.save_entries()

    def save_entries(self) -> None:
        """Write the ledger, unless it is empty."""
        if self.entries:
            files.write_text(self.path, "".join(entry.format_line() for entry in self.entries))

    def merge_submissions(self, submissions: Iterable[Submission]) -> None:
        """Update the entry of each of `submissions`, and add entries for those that were sent from elsewhere."""
        entries_by_ref = {entry.ref: entry for entry in self.entries}
        unmatched_entries_by_tag = {entry.tag: entry for entry in self.entries if entry.tag and entry.ref is None}
        for submission in sorted(submissions, key=lambda submission: (submission.time, submission.ref)):
            tag_match = TAG_PATTERN.search(submission.description)
            tag = tag_match[1] if tag_match else None
            entry = entries_by_ref.get(submission.ref)
            if entry is None and tag:
                entry = unmatched_entries_by_tag.pop(tag, None)
            if entry is None:
                entry = LedgerEntry(time=submission.time, message=TAG_PATTERN.sub("", submission.description), tag=tag)
                self.entries.append(entry)
            update_entry(entry, submission)
            entries_by_ref[submission.ref] = entry

    def find_upload(self, sha256: str, team: str | None = None) -> LedgerEntry | None:
        """Return `team`'s latest upload of the file with this `sha256` that arrived or is unconfirmed."""
        for entry in reversed(self.entries):
            is_same_file = entry.tag is not None and entry.tag.startswith(sha256[:HASH_PREFIX_LENGTH])
            if is_same_file and entry.team == team and (entry.ref or entry.is_unconfirmed):
                return entry
        return None

    def count_changed_rows(self, text: str, team: str | None, progress: Progress) -> int | None:
        """Return the number of labels that differ from the best-scoring file of which the ledger has a copy.

        Args:
            text: The content of a submission file.
            team: The team whose uploads are compared.
            progress: Receives a message with the count.

        Returns:
            None if the ledger has no copy of a scored file with as many rows.
        """
        scored_entries = [entry for entry in self.entries if entry.public_score is not None and entry.team == team]
        if not scored_entries:
            return None
        scored_entries.sort(key=lambda entry: -(entry.public_score or 0))
        labels = read_labels(text)
        for entry in scored_entries:
            earlier_labels = self._read_uploaded_labels(entry)
            if earlier_labels is None or len(earlier_labels) != len(labels):
                continue
            changed_count = sum(map(ne, labels, earlier_labels))
            has_best_score = entry.public_score == scored_entries[0].public_score
            qualifier = "sent so far" if has_best_score else "of which there is a copy"
            origin = entry.run or f"ref {entry.ref}"
            progress.say(
                f"{changed_count:,} of {len(labels):,} rows differ from the best file {qualifier} "
                f"({origin}, score {entry.public_score:.5f})."
            )
            return changed_count
        return None

    def get_public_scores(self, runs: Iterable[Run]) -> list[float | None]:
        """Return for each of `runs` the public score of a file that it made, or None. Files are matched by hash."""
        scores_by_hash_prefix = {
            entry.tag[:HASH_PREFIX_LENGTH]: entry.public_score
            for entry in self.entries
            if entry.tag and entry.public_score is not None
        }

        def find_score(run: Run) -> float | None:
            for output_hash in run.list_output_hashes():
                score = scores_by_hash_prefix.get(output_hash[:HASH_PREFIX_LENGTH])
                if score is not None:
                    return score
            return None

        return [find_score(run) for run in runs]

    def _read_entries(self) -> list[LedgerEntry]:
        if not self.path.exists():
            return []
        lines = self.path.read_text(encoding="utf-8-sig", errors="replace").split("\n")
        return [
            LedgerEntry.parse_line(line, f"Line {line_number} of {self.path}")
            for line_number, line in enumerate(lines, start=1)
            if line.strip()
        ]

    def _read_uploaded_labels(self, entry: LedgerEntry) -> list[str] | None:
        if not entry.file or not (self.directory / entry.file).is_file():
            return None
        return read_labels((self.directory / entry.file).read_text(encoding="utf-8", errors="replace"))
