from pathlib import Path

import nbformat
import pytest

import kaggle_digits as kd
from kaggle_digits import DigitsError
from kaggle_digits.store.workspace import Workspace
from tests.support.kernel_results import KERNEL_NAME
from tests.support.training import TINY_SETTINGS


def test_a_notebook_replaces_an_unmodified_script_and_has_the_same_code(kernel_server):
    script_text = Path("kernel/kernel.py").read_text()
    kd.kernel_build("kernel", "fast", settings=TINY_SETTINGS, notebook=True)
    kd.kernel_push("kernel")

    assert sorted(path.name for path in Path("kernel").iterdir()) == ["kernel-metadata.json", "kernel.ipynb"]
    notebook = nbformat.reads(kernel_server.pushes[0]["text"], 4)
    nbformat.validate(notebook)
    assert kernel_server.pushes[0]["kernelType"] == "notebook"
    assert script_text.endswith("\n\n".join(cell.source for cell in notebook.cells[1:]) + "\n")


@pytest.mark.parametrize(
    ("file_name", "old_text", "new_text"), [("kernel.py", "= 0.5", "= 0.4"), ("kernel-metadata.json", "false", "true")]
)
def test_an_edited_kernel_is_not_replaced(kernel_server, file_name, old_text, new_text):
    path = Path("kernel", file_name)
    edited_text = path.read_text().replace(old_text, new_text)
    path.write_text(edited_text)
    with pytest.raises(DigitsError, match="edited"):
        kd.kernel_build("kernel", "best")
    assert path.read_text() == edited_text


def test_a_kernel_uses_the_competition_of_its_workspace(kernel_server, tmp_path):
    other_workspace = tmp_path / "other"
    Workspace(other_workspace).bind_competition("Kannada-MNIST")
    script_path = Path(kd.kernel_build(other_workspace, "fast", workspace=other_workspace)["script"])
    assert "'Kannada-MNIST'" in script_path.read_text()
    with pytest.raises(DigitsError, match="belongs to digit-recognizer"):
        kd.kernel_push(other_workspace)
    assert kd.kernel_push(other_workspace, workspace=other_workspace)["kernel"] == f"{KERNEL_NAME}-kannada-mnist"
    assert [push["competitionDataSources"] for push in kernel_server.pushes] == [["Kannada-MNIST"]]
