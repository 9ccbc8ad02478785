"""A recipe that trains in about a second."""

import kaggle_digits as kd
from kaggle_digits.progress import Silent

TINY_SETTINGS = {
    "network": [{"type": "conv", "filters": 8, "size": 5, "stride": 2, "pool": 2}, {"type": "conv", "filters": 16}],
    "epochs": 4,
    "batch_size": 32,
    "holdout": 0.2,
}


def train_tiny_run(workspace, name=None, settings=None, **options):
    """Train a network that takes about a second."""
    changes = TINY_SETTINGS | (settings or {})
    return kd.train("fast", name=name, settings=changes, workspace=workspace, progress=Silent(), **options)
