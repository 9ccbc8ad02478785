"""The output of the practice commands."""

import csv
import os

from tests.support.practice import select_columns, write_entry


def test_entrants_names_are_not_interpreted_as_markup_escapes_or_formulas(practice_workspace, cli_runner, fake_kaggle):
    cli_runner.directory = practice_workspace
    for name in ("[bold]x", "=1+1", "\x1b[2Jwipe", os.fsdecode(b"caf\xe9")):
        write_entry(practice_workspace, practice_workspace / "class" / f"{name}.csv")
    (practice_workspace / "class/[red]\x1b.csv").write_text("\x1b[2J")

    for command in (("practice", "grade", "class", "--out", "out.csv"), ("leaderboard",), ("practice", "close")):
        result = cli_runner(*command)
        assert result.exit_code == 0
        assert "[bold]x" in result.stdout
        assert "caf\ufffd" in result.stdout
        assert "\x1b" not in result.stdout
        assert "suspect" not in result.stdout.lower()
    with (practice_workspace / "out.csv").open(encoding="utf-8-sig") as file:
        assert ("'=1+1", "'=1+1.csv", "1.0") in select_columns(csv.DictReader(file), "team", "file", "score")
    assert not fake_kaggle.calls
