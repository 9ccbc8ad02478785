"""The workspace that release 0.1.0 wrote. It is small, and has the runs first, second and mix."""

import shutil

from tests.support.paths import FIXTURE_DIRECTORY


def copy_workspace(parent_directory):
    """Return a copy of the workspace, at a path with spaces, accents and an apostrophe."""
    return shutil.copytree(FIXTURE_DIRECTORY / "0.1.0", parent_directory / "Zoë's café 1")
