"""A pull deletes the temporary files of killed pulls, and not those of running ones."""

import os
from pathlib import Path

import kaggle_digits as kd
from tests.support.cli_runner import CliRunner
from tests.support.fake_kaggle import MAX_HANG_SECONDS
from tests.support.kernel_results import push_finished_kernel, read_run_files
from tests.support.paths import FIXTURE_DIRECTORY


def list_staging_directories():
    return list(Path("runs/.partial").glob(".pull-*"))


def test_the_directory_of_a_pull_is_deleted_only_after_it_was_killed(kernel_server):
    push_finished_kernel(kernel_server, read_run_files(FIXTURE_DIRECTORY / "0.2.0-workspace", "first"))
    Path("runs/.partial/.pull-without-lock/runs").mkdir(parents=True)
    kernel_server.download_hangs = True
    cli_runner = CliRunner(Path.cwd(), os.environ | {"KAGGLE_DIGITS_TIMEOUT": str(MAX_HANG_SECONDS)})
    with cli_runner.start("kernel", "pull") as process:
        try:
            assert kernel_server.hang_started.wait(MAX_HANG_SECONDS)
            (running_directory,) = list_staging_directories()
            kernel_server.download_hangs = False
            assert kd.kernel_pull()["new"]
            assert list_staging_directories() == [running_directory]
        finally:
            process.kill()

    assert not kd.kernel_pull()["new"]
    assert list_staging_directories() == []
