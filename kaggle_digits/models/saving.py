"""Save a model so that earlier Keras versions, such as Kaggle's 3.13, load it too."""

import json
import tempfile
import zipfile
from pathlib import Path
from typing import Any

from kaggle_digits.backend.lazy_modules import KerasModel
from kaggle_digits.utils import files

CONFIG_FILE = "config.json"
# Arguments that Keras 3.16 writes and Keras 3.13 rejects, by class. Our models leave each at its default.
NEWER_ARGUMENTS = {"BatchNormalization": ("renorm", "renorm_clipping", "renorm_momentum")}


def save_model(model: KerasModel, path: Path) -> None:
    """Write `model` to the `.keras` file `path`, atomically and without `NEWER_ARGUMENTS`."""
    with tempfile.TemporaryDirectory() as directory:
        original_path = Path(directory) / "model.keras"
        model.save(original_path)
        with (
            zipfile.ZipFile(original_path) as original,
            files.atomic_write(path) as file,
            zipfile.ZipFile(file, "w") as archive,
        ):
            for name in original.namelist():
                content = original.read(name)
                if name == CONFIG_FILE:
                    content = json.dumps(json.loads(content, object_hook=_remove_newer_arguments)).encode()
                archive.writestr(name, content)


def _remove_newer_arguments(serialized: dict[str, Any]) -> dict[str, Any]:
    for argument in NEWER_ARGUMENTS.get(serialized.get("class_name", ""), ()):
        serialized["config"].pop(argument, None)
    return serialized
