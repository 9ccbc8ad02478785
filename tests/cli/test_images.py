from PIL import Image

from tests.support.color_images import get_color_workspace


def test_inspect_prints_sizes_and_class_fractions(cli_runner, practice_workspace_template):
    source = get_color_workspace(practice_workspace_template) / "set"
    stdout = cli_runner("inspect", source, "--out", "samples.png").stdout
    for expected in ("smallest 70x80, median 80x80, largest 89x80", "33.3%", "leaving out test"):
        assert expected in stdout
    assert Image.open(cli_runner.directory / "samples.png").width > 500


def test_evaluate_prints_overall_and_class_metrics(cli_runner, practice_workspace_template):
    stdout = cli_runner("evaluate", "small", "--workspace", get_color_workspace(practice_workspace_template)).stdout
    for expected in ("No-information rate", "p-value", "Kappa", "Balanced accuracy", "blå $x$"):
        assert expected in stdout
    assert "Class Images Sensitivity" in " ".join(stdout.split())
