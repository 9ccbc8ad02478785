import shutil

import numpy as np
import pytest

import kaggle_digits as kd
from kaggle_digits.evaluation.model_selection import choose_probe_model
from kaggle_digits.store.run import Run
from kaggle_digits.store.workspace import Workspace
from kaggle_digits.utils import files
from tests.support.training import train_tiny_run


@pytest.fixture(scope="module")
def fold_workspace(trained_workspace_template, tmp_path_factory):
    """The trained workspace, with the run `folds` and the ensemble `of-folds`."""
    workspace = shutil.copytree(trained_workspace_template, tmp_path_factory.mktemp("folds") / "workspace")
    train_tiny_run(workspace, "folds", {"folds": 2, "epochs": 12})
    kd.ensemble(["weak", "folds"], "of-folds", workspace=workspace)
    return workspace


@pytest.mark.parametrize("run_name", ["folds", "of-folds"])
def test_folds_are_probed_with_one_network_on_its_validation_images(fold_workspace, run_name):
    model = choose_probe_model(Run(fold_workspace / "runs" / run_name), fold_workspace / "runs")

    member_arrays = files.read_arrays(fold_workspace / "runs/folds/members/00.npz")
    assert len(model.validation_indices)
    assert np.isin(model.validation_indices, member_arrays["rows"]).all()
    pixels = Workspace(fold_workspace).load_table("train").pixels[model.validation_indices]
    expected = member_arrays["validation"][np.searchsorted(member_arrays["rows"], model.validation_indices)]
    assert model.predict(pixels) == pytest.approx(expected, abs=1e-4)


def test_ensemble_of_folds_is_not_probed_without_the_original_runs(fold_workspace, tmp_path):
    shutil.copytree(fold_workspace / "data", tmp_path / "data")
    figures = kd.figures(fold_workspace / "runs/of-folds", workspace=tmp_path)
    assert figures.robustness == []
    assert "loss" in figures
    assert "robustness of of-folds is left out" in figures.left_out[0]
