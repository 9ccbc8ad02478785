"""Reading, writing and merging the ledger."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import kaggle_digits as kd
from kaggle_digits.competition.ledger import Ledger
from kaggle_digits.competition.protocol import Submission
from kaggle_digits.store.run import Run
from kaggle_digits.store.schemas.ledger import LedgerEntry
from tests.support.submitting import SUBMIT_COMMAND, assert_rejected

TIME = "2026-01-01T00:00:00Z"
SCORES = st.none() | st.floats(0, 1)
ENTRY_VALUES = st.fixed_dictionaries({"message": st.text(), "public_score": SCORES, "unknown_key": st.text()})


@given(all_values=st.lists(ENTRY_VALUES, max_size=5))
def test_entries_read_back_with_their_unknown_keys(tmp_path_factory, all_values):
    entries = [LedgerEntry(time=TIME, **values) for values in all_values]
    ledger = Ledger(tmp_path_factory.mktemp("ledger"))
    with ledger.lock_for_update():
        ledger.entries += entries

    reloaded_entries = Ledger(ledger.directory).entries
    assert [entry.model_dump() for entry in reloaded_entries] == [entry.model_dump() for entry in entries]
    assert [entry.unknown_key for entry in reloaded_entries] == [values["unknown_key"] for values in all_values]


@given(data=st.data(), uploads=st.lists(st.tuples(st.booleans(), st.text(), SCORES), max_size=8))
def test_merging_gives_each_submission_one_entry(tmp_path_factory, data, uploads):
    ledger = Ledger(tmp_path_factory.mktemp("ledger"))
    submissions = []
    for ref, (is_local, message, score) in enumerate(uploads, start=1):
        description = message
        if is_local:
            tag = f"{0:012x}-{ref:06x}"
            ledger.entries.append(LedgerEntry(time=TIME, tag=tag, run="local", message=message))
            description += f" [kd:{tag}]"
        submissions.append(Submission(ref, TIME, description, "complete", score))

    partial_count = data.draw(st.integers(0, len(submissions)))
    for count in (partial_count, len(submissions), len(submissions)):
        listed_submissions = data.draw(st.permutations(submissions))[:count]
        ledger.merge_submissions(listed_submissions + listed_submissions)

    entries = sorted(ledger.entries, key=lambda entry: entry.ref)
    assert [(entry.run == "local", entry.message, entry.public_score) for entry in entries] == uploads


@pytest.mark.parametrize(("text", "expected_error"), [("<<<<<<< HEAD\n", "Line 1"), ('{"format": 99}\n', "Upgrade")])
def test_a_corrupt_or_newer_ledger_is_not_modified(cli_with_entry, fake_kaggle, text, expected_error):
    path = cli_with_entry.directory / "submissions/ledger.jsonl"
    path.parent.mkdir()
    path.write_text(text)
    assert_rejected(cli_with_entry(*SUBMIT_COMMAND), expected_error)
    assert path.read_text() == text
    assert not fake_kaggle.calls


def test_submit_first_reports_the_rows_that_differ_from_the_best_file(connected_server, kaggle_workspace, capsys):
    for name in ("one", "weak"):
        kd.submit(name, workspace=kaggle_workspace)
    best_labels = Run(kaggle_workspace / "runs/one").read_submitted_labels()
    new_labels = Run(kaggle_workspace / "runs/two").read_submitted_labels()
    expected_count = sum(best != new for best, new in zip(best_labels, new_labels, strict=True))

    for dry_run in (True, False):
        capsys.readouterr()
        assert kd.submit("two", dry_run=dry_run, workspace=kaggle_workspace)["changed_rows"] == expected_count > 0
        expected_message = f"{expected_count} of 200 rows differ from the best file sent so far (one,"
        assert capsys.readouterr().err.startswith(expected_message)
