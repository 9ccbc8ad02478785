"""Compile and import every module of a package, with whichever interpreter runs this script.

    python -P import_probe.py PACKAGE_DIRECTORY

The last line of the output is a JSON object that maps each module to the library that it lacks, or to null if it was
imported. Any other error ends the script with a traceback.
"""

import importlib
import json
import sys
from pathlib import Path


def find_missing_library(module_name):
    try:
        importlib.import_module(module_name)
    except ModuleNotFoundError as error:
        return str(error.name).partition(".")[0]
    return None


def main():
    package_directory = Path(sys.argv[1])
    sys.path.insert(0, str(package_directory.parent))
    missing_library_by_module = {}
    for path in sorted(package_directory.rglob("*.py")):
        compile(path.read_bytes(), path, "exec")
        if path.stem != "__main__":
            parts = path.relative_to(package_directory.parent).with_suffix("").parts
            module_name = ".".join(parts).removesuffix(".__init__")
            missing_library_by_module[module_name] = find_missing_library(module_name)
    print(json.dumps(missing_library_by_module))


if __name__ == "__main__":
    main()
