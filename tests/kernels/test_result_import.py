import shutil
from pathlib import Path

import pytest

import kaggle_digits as kd
from kaggle_digits import DigitsError
from tests.support.kernel_results import push_finished_kernel, read_run_files


def test_a_pull_overwrites_nothing(kernel_server, trained_workspace_template, tmp_path):
    shutil.copytree(trained_workspace_template / "data", "data")
    first_run_files = read_run_files(trained_workspace_template, "one")
    push_finished_kernel(kernel_server, first_run_files)
    results = [kd.kernel_pull(), kd.kernel_pull()]
    push_finished_kernel(kernel_server, read_run_files(trained_workspace_template, "two"))
    with pytest.raises(DigitsError, match="already a run"):
        kd.kernel_pull(name="kernel-fast-1")
    results.append(kd.kernel_pull())

    expected = [("kernel-fast-1", True), ("kernel-fast-1", False), ("kernel-fast-2", True)]
    assert [(result["run"], result["new"]) for result in results] == expected
    assert all(Path(name).read_bytes() == content for name, content in first_run_files.items())
    assert not list(tmp_path.rglob("outside.txt"))
    assert kd.ensemble(["kernel-fast-1", "kernel-fast-2"])["submission"]


@pytest.mark.parametrize(
    ("member_name", "expected_message"),
    [
        ("runs/../../../../escaped", "outside"),
        ("{tmp}/escaped", "outside"),
        ("runs/a\\..\\..\\escaped", "outside"),
        ("submissions/escaped", "outside"),
        ("runs/kernel-fast-1/arrays.npz", "corrupt"),
        ("runs/kernel-fast-1/run.json", "corrupt"),
        ("runs/second/run.json", "one run"),
    ],
)
def test_an_invalid_archive_leaves_no_file(
    kernel_server, trained_workspace_template, tmp_path, member_name, expected_message
):
    invalid_member = {member_name.format(tmp=tmp_path): b"x"}
    push_finished_kernel(kernel_server, read_run_files(trained_workspace_template, "one") | invalid_member)
    with pytest.raises(DigitsError, match=expected_message):
        kd.kernel_pull()
    assert not [*tmp_path.rglob("*escaped"), *tmp_path.rglob("run.json"), *tmp_path.rglob("results.zip")]
