"""Kernel results that are made from an existing run, without running a kernel."""

import io
import zipfile

import kaggle_digits as kd
from tests.support.fake_kaggle import USER

KERNEL_NAME = f"{USER}/kaggle-digits-fast"  # Of the kernel that the `kernel_server` fixture builds.


def create_zip(content_by_name):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in content_by_name.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def read_run_files(workspace, run_name):
    """Return the content of a run's files, by the names that they have in a kernel's `results.zip`."""
    directory = workspace / "runs" / run_name
    paths = [path for path in directory.rglob("*") if path.is_file()]
    return {f"runs/kernel-fast-1/{path.relative_to(directory)}": path.read_bytes() for path in paths}


def push_finished_kernel(kernel_server, content_by_name):
    """Push the kernel in `kernel/`, which completes at once with these files in its `results.zip`."""
    output_files = {"../../outside.txt": b"x", "submission.csv": b"", "results.zip": create_zip(content_by_name)}
    kernel_server.run_kernel = lambda code: ("COMPLETE", output_files, "keras 3.13.2\n")
    kd.kernel_push("kernel")
