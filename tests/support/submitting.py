"""Commands and assertions for the tests that submit."""

import json

from tests.support.fake_kaggle import KEY, TOKEN

GO_COMMAND = ("go", "--preset", "fast", "--set", "epochs=4", "--set", "batch_size=32", "--json")
SUBMIT_COMMAND = ("submit", "entry.csv", "--json")
ENTRY_SCORE = 0.995  # The score of the entry.csv that the fixture `cli_with_entry` writes.


def read_ledger(workspace):
    lines = (workspace / "submissions/ledger.jsonl").read_text(encoding="utf-8").splitlines()
    return [json.loads(line) for line in lines]


def assert_rejected(result, *expected_texts):
    """Assert that a command with --json failed, and that its JSON and its standard error have `expected_texts`."""
    assert result.exit_code == 1
    for expected_text in expected_texts:
        assert expected_text in result.json["error"]
        assert expected_text in result.stderr


def assert_no_secret(workspace, *results):
    """Assert that no file in `workspace` and no output in `results` has a credential or a signed URL."""
    texts = [result.stdout + result.stderr for result in results]
    texts += [path.read_text(errors="replace") for path in workspace.rglob("*") if path.is_file()]
    for secret in (KEY, TOKEN, "Authorization", "signature"):
        assert not [text for text in texts if secret in text]
