import socket
import subprocess
import sys

import pytest

import kaggle_digits as kd
from kaggle_digits.tuning.storage import Database
from tests.support.studies import run_search, write_small_study

SEARCH_AND_CHECK_GLOBALS = """
import warnings
import optuna
from optuna.exceptions import ExperimentalWarning
from kaggle_digits.api.search import search
from kaggle_digits.progress import Silent

search("small", trials=0, progress=Silent())
assert optuna.logging.get_verbosity() == optuna.logging.INFO
assert not any(category is ExperimentalWarning for _, _, category, _, _ in warnings.filters)
"""


def test_a_password_is_never_printed(practice_workspace, cli_runner):
    write_small_study(practice_workspace)
    with socket.socket() as unlistening_socket:
        unlistening_socket.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unlistening_socket.getsockname()[1]}"
        for url in (f"me:s3cret@{address}/db", f"{address}/db?password=s3cret", f"me:a@s3cret@{address}/db"):
            with pytest.raises(kd.DigitsError) as raised:
                run_search(practice_workspace, storage=f"postgresql://{url}")
            assert "s3cret" not in str(raised.value)
        usage_error = cli_runner("runs", f"postgresql://me:s3cret@{address}/db", "--json")
    assert usage_error.exit_code == 2
    assert "s3cret" not in usage_error.stderr + usage_error.stdout
    assert str(Database("postgres://me:s3cret@db/studies")) == "postgresql+psycopg://me:***@db/studies"


def test_a_search_hides_optuna_messages_and_restores_the_global_settings(practice_workspace):
    write_small_study(practice_workspace)
    command = [sys.executable, "-c", SEARCH_AND_CHECK_GLOBALS]
    process = subprocess.run(command, cwd=practice_workspace, capture_output=True, text=True)
    assert process.stderr == ""
    assert process.returncode == 0
