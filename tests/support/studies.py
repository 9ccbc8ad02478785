"""A study whose trials train in about a second."""

import optuna

import kaggle_digits as kd
from kaggle_digits.progress import Silent

SMALL_STUDY_HEADER = """
heartbeat = 1
cost.steps = 40

[set]
network = [{ type = "conv", filters = 8, size = 5, stride = 2, pool = 2 }, { type = "conv", filters = 16 }]
batch_size = 32
epochs = 3
muon_rate = 0.001
holdout = 0.1

[space]
"""
DEFAULT_SPACE = "muon_rate = { low = 0.001, high = 0.1, log = true }\naugment.rotation = { low = 0, high = 20 }\n"


def write_small_study(workspace, space=DEFAULT_SPACE):
    """Write `studies/small.toml` with the lines in `space`, and return its path."""
    path = workspace / "studies/small.toml"
    path.parent.mkdir(exist_ok=True)
    path.write_text(SMALL_STUDY_HEADER + space)
    return path


def run_search(workspace, study="small", **options):
    return kd.search(study, workspace=workspace, progress=Silent(), **options)


def filter_trials(result, *states):
    """Return the trials of a search result that are in one of `states`."""
    return [trial for trial in result["trials"] if trial["state"] in states]


def load_optuna_study(workspace, name="small"):
    return optuna.load_study(study_name=name, storage=f"sqlite:///{workspace}/studies/{name}.db")
