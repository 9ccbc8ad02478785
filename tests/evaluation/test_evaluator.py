import numpy as np

import kaggle_digits as kd
from kaggle_digits.data.dataset import ImageDataset
from kaggle_digits.store.workspace import Workspace
from tests.support.image_files import save_class_directories


def test_source_with_missing_zero_padded_and_unknown_classes(trained_workspace, tmp_path):
    train_dataset = Workspace(trained_workspace).load_table("train")
    indices = np.concatenate([np.flatnonzero(train_dataset.labels == label)[:10] for label in (1, 6, 7)])
    dataset = ImageDataset(train_dataset.pixels[indices], indices, ("1", "06", "10"), np.repeat([0, 1, 2], 10))

    result = kd.evaluate("one", save_class_directories(tmp_path / "set", dataset), workspace=trained_workspace)

    assert np.sum(result["confusion"], axis=0).tolist() == [0, 10, 0, 0, 0, 0, 10, 0, 0, 0, 10]
    assert (result["unknown_classes"], result["seen_in_training"]) == (["10"], 30)
    assert 0.5 < result["accuracy"] <= 2 / 3


def test_train_table_is_used_if_the_test_table_has_no_labels(trained_workspace):
    assert kd.evaluate("one", trained_workspace / "data", workspace=trained_workspace)["count"] == 800
