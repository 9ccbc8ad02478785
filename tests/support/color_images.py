"""A workspace with runs that trained on a directory of colour images."""

import shutil
from functools import cache

import numpy as np

from tests.support.image_files import save_image
from tests.support.training import train_tiny_run

# The names look like a number, a spreadsheet formula and a matplotlib formula.
COLORS_BY_CLASS = {"007": (200, 30, 30), "=1+1": (30, 200, 30), "blå $x$": (30, 30, 200)}
TRAIN_IMAGES_PER_CLASS = 20
TEST_IMAGES_PER_CLASS = 3
SETTINGS_BY_RUN = {
    "small": {"size": 20, "epochs": 40, "holdout": 0.4},
    "large": {"size": 24, "epochs": 40, "holdout": 0.4},
}


@cache
def get_color_workspace(practice_workspace_template):
    """Return a practice workspace that also has a ready-made split in `set/`, and the runs of SETTINGS_BY_RUN.

    It is created once for each process. Copy it before changing it.
    """
    workspace = shutil.copytree(practice_workspace_template, practice_workspace_template.with_name("color-images"))
    rng = np.random.default_rng(0)
    for class_name, color in COLORS_BY_CLASS.items():
        for index in range(TRAIN_IMAGES_PER_CLASS + TEST_IMAGES_PER_CLASS):
            split = "train" if index < TRAIN_IMAGES_PER_CLASS else "test"
            pixels = (color + rng.integers(-30, 30, (70 + index, 80, 3))).astype(np.uint8)
            save_image(workspace / "set" / split / class_name / f"{index}.png", pixels)
    for run_name, settings in SETTINGS_BY_RUN.items():
        train_tiny_run(workspace, run_name, settings, data=workspace / "set")
    return workspace
