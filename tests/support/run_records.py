"""Edit a stored run, to imitate one that cannot be trained in a test."""

from kaggle_digits.utils import files


def update_run_record(run_directory, **values):
    path = run_directory / "run.json"
    files.write_json(path, files.read_json(path) | values)
