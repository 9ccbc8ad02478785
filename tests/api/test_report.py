import pytest

import kaggle_digits as kd


@pytest.mark.parametrize("relative_path", ["runs/one/run.json", "workspace.json", "."])
def test_report_does_not_overwrite_workspace_files(trained_workspace, relative_path):
    with pytest.raises(kd.DigitsError, match=r"another name|ends in \.html"):
        kd.report("one", trained_workspace / relative_path, workspace=trained_workspace)


def test_report_requires_a_run(tmp_path):
    with pytest.raises(kd.DigitsError, match="no run to report on"):
        kd.report(workspace=tmp_path / "empty")
