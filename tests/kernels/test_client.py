from pathlib import Path

import pytest

import kaggle_digits as kd
from kaggle_digits import DigitsError
from kaggle_digits.progress import Silent
from tests.support.fake_kaggle import KEY, sign_in_with_oauth
from tests.support.kernel_results import KERNEL_NAME, push_finished_kernel, read_run_files
from tests.support.paths import FIXTURE_DIRECTORY


@pytest.mark.parametrize(
    ("fault", "response", "expected_message", "is_recorded"),
    [
        (400, {}, "answered 400. Kaggle says: Fault", False),
        (None, {"error": "Maximum weekly GPU quota reached"}, "did not start the kernel: Maximum weekly", False),
        (None, {"invalidCompetitionSources": ["digit-recognizer"]}, "without the data.*Accept the", True),
        (401, {}, "rejected the credentials", False),
        ("lose", {}, f"may have started.*kernel status {KERNEL_NAME}", False),
        (503, {}, "may have started", False),
    ],
)
def test_a_failed_push_is_reported_and_not_retried(kernel_server, fault, response, expected_message, is_recorded):
    kernel_server.faults["SaveKernel"] = [fault]
    kernel_server.push_response = response
    with pytest.raises(DigitsError, match=expected_message) as raised:
        kd.kernel_push("kernel")
    assert KEY not in str(raised.value)
    assert kernel_server.calls == ["SaveKernel"]
    assert Path("kernel.json").exists() == is_recorded


def test_a_kernel_that_kaggle_would_reject_is_not_sent(kernel_server):
    with pytest.raises(DigitsError, match="no complete kernel"):
        kd.kernel_push(".")
    Path("kernel/kernel.py").write_text("#" * 1_000_000)
    with pytest.raises(DigitsError, match="takes under 1,000,000"):
        kd.kernel_push("kernel")
    Path("kernel/kernel-metadata.json").write_text('{"id": "my-kernel", "competition_sources": []}')
    with pytest.raises(DigitsError, match=r"no complete kernel.*code_file"):
        kd.kernel_push("kernel")
    with pytest.raises(DigitsError, match="12 hours"):
        kd.kernel_build("long", minutes=800)
    assert not kernel_server.calls


def test_a_practice_workspace_sends_no_request(kernel_server, practice_workspace):
    commands = ((kd.kernel_push, "kernel"), (kd.kernel_status, KERNEL_NAME), (kd.kernel_pull, KERNEL_NAME))
    for command, argument in commands:
        with pytest.raises(DigitsError, match="practice workspace"):
            command(argument, workspace=practice_workspace)
    assert not kernel_server.calls


def test_the_error_for_a_kernel_without_results_gives_the_cause(kernel_server):
    with pytest.raises(DigitsError, match="No kernel was pushed"):
        kd.kernel_status()
    with pytest.raises(DigitsError, match="no kernel learner/misspelled"):
        kd.kernel_status("misspelled")
    kd.kernel_push("kernel")
    with pytest.raises(DigitsError, match=r"wrote no results\.zip"):
        kd.kernel_pull()

    kernel_server.run_kernel = lambda code: ("ERROR", {}, "Starting\n\x1b[31mOut of memory\n")
    kernel_server.pending_statuses = ["RUNNING"]
    kd.kernel_push("kernel")
    with pytest.raises(DigitsError, match="still running"):
        kd.kernel_pull()
    kernel_server.faults["GetKernelSessionStatus"] = [404, 429]
    with pytest.raises(DigitsError, match=r"(?s)Your notebook failed.*\n  Out of memory"):
        kd.kernel_pull(wait=True, progress=Silent())
    assert [kd.kernel_status(f"{KERNEL_NAME}/{version}")["status"] for version in (1, 2)] == ["complete", "error"]


def test_a_wait_outlasts_outages_and_expired_tokens(kernel_server, monkeypatch, tmp_path, capsys):
    sign_in_with_oauth(monkeypatch, tmp_path)
    push_finished_kernel(kernel_server, read_run_files(FIXTURE_DIRECTORY / "0.2.0-workspace", "first"))
    assert len(kernel_server.pushes) == 1
    kernel_server.pending_statuses = ["RUNNING", "RUNNING"]
    kernel_server.outage_seconds = 3  # Two minutes at the default timeout.
    kernel_server.faults["GetKernelSessionStatus"] = [None, "hang", "expire", 404, "outage"]
    kernel_server.faults["ListKernelSessionOutput"] = ["hang"]
    assert kd.kernel_pull(wait=True)["run"] == "kernel-fast-1"
    assert "Kaggle is unavailable. Retrying for up to 45 s." in capsys.readouterr().err


@pytest.mark.parametrize(("status", "expected_message"), [(401, "rejected the credentials"), (404, "no kernel")])
def test_a_wait_ends_on_an_error_that_does_not_pass(kernel_server, status, expected_message):
    kd.kernel_push("kernel")
    kernel_server.faults["GetKernelSessionStatus"] = [status] * 10
    with pytest.raises(DigitsError, match=expected_message):
        kd.kernel_pull(wait=True, progress=Silent())


def test_a_download_without_a_response_times_out(kernel_server):
    push_finished_kernel(kernel_server, {})
    kernel_server.download_hangs = True
    with pytest.raises(DigitsError, match=r"download the kernel's results.*timed out"):
        kd.kernel_pull()
