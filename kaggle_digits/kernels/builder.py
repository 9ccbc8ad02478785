"""Write a kernel: its metadata, and one code file that embeds this package's source."""

import base64
import io
import json
import re
import zipfile
from pathlib import Path

from pydantic import JsonValue

import kaggle_digits
from kaggle_digits.errors import DigitsError
from kaggle_digits.kernels import MAX_SOURCE_BYTES, METADATA_FILE, TRIALS_FILE
from kaggle_digits.kernels.spec import KernelSpec
from kaggle_digits.store.schemas.kernel import KernelMetadata
from kaggle_digits.store.workspace import DIGIT_RECOGNIZER
from kaggle_digits.submission.template import hash_text
from kaggle_digits.utils import files

MAX_SLUG_LENGTH = 50
CHECKSUM_LENGTH = 16
ENVIRONMENT_NOTE = "It needs no internet and no install. Outside Kaggle, KAGGLE_DIGITS_INPUT names the data."
BOOTSTRAP_TEMPLATE = """\
# The source of kaggle-digits {version}, as a zip. It is extracted into a temporary directory, and not installed.
import base64, io, sys, tempfile, zipfile

SOURCE = "{source}"
package = tempfile.TemporaryDirectory(prefix="kaggle-digits-")
zipfile.ZipFile(io.BytesIO(base64.b64decode(SOURCE))).extractall(package.name)
sys.path.insert(0, package.name)"""


def write_kernel(spec: KernelSpec, output_directory: Path, *, notebook: bool) -> Path:
    """Write a kernel's code and metadata, and return the path of the code.

    Args:
        spec: What the kernel runs.
        output_directory: May hold an earlier build, which is replaced.
        notebook: Whether to write a notebook instead of a script.

    Raises:
        DigitsError: If the code exceeds Kaggle's size limit, or would replace a file that is not an unmodified build.
    """
    code_path = output_directory / ("kernel.ipynb" if notebook else "kernel.py")
    metadata_path = output_directory / METADATA_FILE
    code = _render_code(spec, notebook=notebook)
    byte_count = len(code.encode())
    if byte_count >= MAX_SOURCE_BYTES:
        message = f"The kernel would have {byte_count:,} bytes, and Kaggle takes under {MAX_SOURCE_BYTES:,}."
        if spec.trials_database:
            message += " To omit the study's trials, copy its file to a new name."
        raise DigitsError(message)
    replaceable_paths = _find_unmodified_build(output_directory)
    for path in (metadata_path, code_path):
        if path.exists() and path not in replaceable_paths:
            raise DigitsError(
                f"{output_directory} has a kernel that was edited, or not built here. Delete {path}, or give another "
                "--out."
            )

    metadata = _create_metadata(spec, code_path.name, notebook=notebook)
    metadata.kaggle_digits_built = _compute_checksum(metadata, code)
    files.write_text(code_path, code)
    files.write_text(metadata_path, metadata.to_json())
    for path in replaceable_paths - {code_path, metadata_path}:
        path.unlink()
    return code_path


def _render_code(spec: KernelSpec, *, notebook: bool) -> str:
    description = f"{spec.description}\n{ENVIRONMENT_NOTE}"
    bootstrap_code = BOOTSTRAP_TEMPLATE.format(
        version=kaggle_digits.__version__, source=_encode_package(spec.trials_database)
    )
    run_code = f"from kaggle_digits.kernels import entry_point\n\nentry_point.{spec.entry_point_call}"
    if notebook:
        return _render_notebook(description, spec.settings_code, bootstrap_code, run_code)
    return "\n\n".join([f'"""{description}\n"""', spec.settings_code, bootstrap_code, run_code]) + "\n"


def _encode_package(trials_database: bytes) -> str:
    """Return a zip of the package and of any trials, in base64. It has no timestamps, so it is reproducible."""
    package_directory = Path(kaggle_digits.__file__).parent
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for path in sorted([*package_directory.rglob("*.py"), *package_directory.rglob("*.toml")]):
            member = zipfile.ZipInfo(path.relative_to(package_directory.parent).as_posix())
            archive.writestr(member, path.read_bytes(), zipfile.ZIP_DEFLATED)
        if trials_database:
            archive.writestr(zipfile.ZipInfo(TRIALS_FILE), trials_database, zipfile.ZIP_LZMA)
    return base64.b64encode(buffer.getvalue()).decode()


def _render_notebook(description: str, settings_code: str, bootstrap_code: str, run_code: str) -> str:
    notebook: JsonValue = {
        "cells": [
            {"id": "about", "cell_type": "markdown", "metadata": {}, "source": f"# kaggle-digits\n\n{description}"},
            _create_code_cell("settings", settings_code),
            _create_code_cell("package", bootstrap_code, hidden=True),
            _create_code_cell("run", run_code),
        ],
        "metadata": {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}},
        "nbformat": 4,
        "nbformat_minor": 5,
    }
    return json.dumps(notebook, indent=1) + "\n"


def _create_code_cell(cell_id: str, code: str, *, hidden: bool = False) -> JsonValue:
    return {
        "id": cell_id,
        "cell_type": "code",
        "metadata": {"_kg_hide-input": True, "jupyter": {"source_hidden": True}} if hidden else {},
        "source": [*code.splitlines(keepends=True)],
        "execution_count": None,
        "outputs": [],
    }


def _create_metadata(spec: KernelSpec, code_file: str, *, notebook: bool) -> KernelMetadata:
    """Return the metadata without its checksum. The `id` gets its owner when the kernel is pushed."""
    name = f"kaggle-digits {spec.label}"
    if spec.competition != DIGIT_RECOGNIZER:
        name += f" {spec.competition}"
    slug = re.sub(r"[^a-z0-9]+", "-", name.lower())[:MAX_SLUG_LENGTH].strip("-")
    return KernelMetadata(
        id=slug,
        title=slug.replace("-", " "),
        code_file=code_file,
        language="python",
        kernel_type="notebook" if notebook else "script",
        is_private=True,
        enable_gpu=True,
        machine_shape="NvidiaTeslaT4",
        enable_internet=False,
        competition_sources=[spec.competition],
    )


def _compute_checksum(metadata: KernelMetadata, code: str) -> str:
    values = metadata.model_dump(exclude_unset=True, exclude={"kaggle_digits_built"})
    return hash_text(json.dumps(values) + code)[:CHECKSUM_LENGTH]


def _find_unmodified_build(directory: Path) -> set[Path]:
    """Return the files of the build in `directory`, or none if there is no build or it was edited."""
    metadata_path = directory / METADATA_FILE
    try:
        metadata = KernelMetadata.model_validate(json.loads(metadata_path.read_bytes()))
        if metadata.kaggle_digits_built is None:
            return set()
        code_path = directory / Path(metadata.code_file).name
        if not code_path.exists():
            return {metadata_path}
        checksum = _compute_checksum(metadata, code_path.read_text(encoding="utf-8"))
    except (OSError, ValueError):
        return set()
    return {metadata_path, code_path} if checksum == metadata.kaggle_digits_built else set()
