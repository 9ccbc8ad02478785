"""Run the command line with an audit hook at each point where an interruption could matter.

    python -P interruption_points.py kill INDEX COMMAND...
    python -P interruption_points.py snapshot DIRECTORY COMMAND...

A point is the moment before a change to the current directory, or before a network connection. `kill` sends SIGKILL
at the point with that index. `snapshot` copies the current directory to DIRECTORY/INDEX at every point, which gives the
state that a kill would have left there, for the cost of one process.
"""

import os
import shutil
import signal
import sys

from kaggle_digits.cli import main


def is_interruption_point(event, arguments):
    if event == "socket.connect":
        return True
    opens_for_writing = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
    if not opens_for_writing and event not in ("os.rename", "os.remove", "os.rmdir"):
        return False
    path = arguments[0]
    is_file_descriptor = isinstance(path, int)
    return not is_file_descriptor and os.path.abspath(path).startswith(os.getcwd())


class AuditHook:
    def __init__(self, mode, target):
        self.mode = mode
        self.target = target
        self.point_count = 0
        self.is_copying = False  # The copy raises audit events of its own.

    def __call__(self, event, arguments):
        if self.is_copying or not is_interruption_point(event, arguments):
            return
        index = self.point_count
        self.point_count += 1
        if self.mode == "snapshot":
            self.is_copying = True
            shutil.copytree(".", os.path.join(self.target, str(index)))
            self.is_copying = False
        elif index == int(self.target):
            os.kill(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    sys.addaudithook(AuditHook(mode=sys.argv.pop(1), target=sys.argv.pop(1)))
    main()
