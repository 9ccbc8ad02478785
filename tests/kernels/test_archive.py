import pytest

import kaggle_digits as kd
from kaggle_digits import DigitsError
from kaggle_digits.kernels import archive
from tests.support.kernel_results import create_zip, read_run_files


def test_a_truncated_or_oversized_archive_is_rejected(trained_workspace_template, tmp_path, monkeypatch):
    size_limit = 2**24
    large_member = {"runs/kernel-fast-1/zeros": bytes(size_limit)}
    content = create_zip(read_run_files(trained_workspace_template, "one") | large_member)
    (tmp_path / "results.zip").write_bytes(content[:-100])
    with pytest.raises(DigitsError, match="corrupt"):
        kd.kernel_pull(source=tmp_path, workspace=tmp_path)

    (tmp_path / "results.zip").write_bytes(content)
    monkeypatch.setattr(archive, "MAX_EXTRACTED_BYTES", size_limit)
    with pytest.raises(DigitsError, match="more than the limit"):
        kd.kernel_pull(source=tmp_path, workspace=tmp_path)
    assert kd.runs(workspace=tmp_path) == []
