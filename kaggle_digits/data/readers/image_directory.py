"""Infer the splits, classes and ids of image files from their paths."""

import hashlib
import marshal
import re
import unicodedata
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from kaggle_digits.data.dataset import encode_class_names, natural_sort_key
from kaggle_digits.data.io.file_index import FileIndex, split_path
from kaggle_digits.errors import DigitsError
from kaggle_digits.utils.formatting import format_truncated_list

# DNG and JPEG XL cannot be decoded. They are included so that such a file raises an error and is not skipped.
IMAGE_SUFFIX_PATTERN = re.compile(
    r"\.(jpe?g|jpe|jfif|png|bmp|gif|tiff?|webp|avif|p[bgpn]m|hei[cf]|dng|jxl)$", re.IGNORECASE
)
SPLIT_DIRECTORY_PATTERN = re.compile(
    r"(?:.*[\W_])?(train|test|val|dev|eval|pred)(?:ing|id|idation|uation|ict|iction)?"
    r"(?:(?:data)?set|sample|data|image|img)?s?(?:[\W_\d].*)?"
)
NUMBERED_FILE_PATTERN = re.compile(r"(?P<prefix>.*?)(?P<number>\d{1,18})\.\w+", re.ASCII | re.DOTALL)
# The split names that satisfy each requested split, in order of preference.
ACCEPTED_SPLIT_NAMES = {
    "train": ("train",),
    "val": ("val", "dev", "eval"),
    "test": ("test", "val", "dev", "eval", "pred"),
}
# With a smaller fraction of split names among the top-level directories, they are classes that happen to be named so.
MIN_SPLIT_DIRECTORY_FRACTION = 0.5
MARSHAL_VERSION = 2  # The last version whose output does not depend on object identity.
# For each name in the file index, the components of its path below the common parent directories.
ComponentsByName = dict[str, list[str]]


@dataclass(frozen=True, eq=False)
class ImageDirectory:
    """The image files that are selected from a directory or a zip.

    Attributes:
        file_index: All files of the directory or zip.
        names: The selected files' names in `file_index`, sorted by id.
        ids: One integer or relative path for each selected file.
        classes: The names of the class directories. Empty unless every selected file is in one.
        labels: Each selected file's index in `classes`.
        wrapper_directory: The name of the innermost directory that contains all selected files.
        unlabeled_files: The selected files that are outside the class directories, if there are class directories.
        splits: The image count of each top-level directory, if the source has a predefined split.
        selected_splits: The keys of `splits` that are selected.
    """

    file_index: FileIndex
    names: list[str]
    ids: np.ndarray
    classes: tuple[str, ...]
    labels: np.ndarray | None
    wrapper_directory: str
    unlabeled_files: list[str]
    image_counts_by_split: dict[str, int]
    selected_splits: list[str]

    @property
    def location(self) -> tuple[object, ...]:
        """The cache slot: it identifies the source, and stays the same when files are added or modified."""
        single_file_name = self.names[0] if len(self.file_index.metadata_by_name) == 1 else None
        return str(self.file_index.path.resolve()), self.selected_splits, single_file_name

    @cached_property
    def cache_key(self) -> str:
        """A hash of the selected files' names and metadata."""
        entries = [(name, self.file_index.metadata_by_name[name]) for name in self.names]
        return hashlib.sha256(marshal.dumps(entries, MARSHAL_VERSION)).hexdigest()


def list_image_directory(file_index: FileIndex, image_names: list[str], split: str) -> ImageDirectory:
    """Select, sort and label image files.

    Args:
        file_index: The files of a directory or a zip.
        image_names: The names in `file_index` that are images.
        split: The part of a predefined split to select: `train`, `val`, `test` or `all`.

    Raises:
        DigitsError: If the source has a predefined split that lacks the requested part.
    """
    full_paths = {name: split_path(_normalize_name(name, file_index.is_zip)) for name in image_names}
    paths, wrapper_directory = _strip_common_directories(full_paths, file_index.path.resolve().name)
    splits = _count_images_by_split(paths)
    selected_splits = []
    label_paths = id_paths = paths
    if splits:
        selected_splits = _select_splits(list(splits), split, file_index.path)
        label_paths, wrapper_directory = _strip_split_directories(paths, selected_splits)
        # Ids keep the split's directory only where files of several splits could collide.
        id_paths = label_paths if len(selected_splits) == 1 else {name: paths[name] for name in label_paths}

    names, ids = _assign_ids(id_paths)
    top_level_files = ["/".join(id_paths[name]) for name in names if len(label_paths[name]) == 1]
    classes: tuple[str, ...] = ()
    labels = None
    if not top_level_files:
        classes, labels = encode_class_names([label_paths[name][0] for name in names])
    has_class_directories = len(top_level_files) < len(names)
    return ImageDirectory(
        file_index=file_index,
        names=names,
        ids=ids,
        classes=classes,
        labels=labels,
        wrapper_directory=wrapper_directory,
        unlabeled_files=top_level_files if has_class_directories else [],
        image_counts_by_split=splits,
        selected_splits=selected_splits,
    )


def get_split_name(name: str) -> str | None:
    """Return the split that `name` denotes, if any: `train` for `trainingSet`, `seg_train` or `train2017`."""
    match = SPLIT_DIRECTORY_PATTERN.fullmatch(name.lower())
    return match[1] if match else None


def _normalize_name(name: str, is_zip: bool) -> str:
    """Return a printable name in Unicode normal form C, so that it is the same on every operating system."""
    if is_zip:
        with suppress(UnicodeError):  # macOS writes UTF-8 names into a zip without setting the UTF-8 flag.
            name = name.encode("cp437").decode()
    if name.isascii():
        return name
    return unicodedata.normalize("NFC", name.encode(errors="replace").decode())


def _strip_common_directories(paths: ComponentsByName, root_name: str) -> tuple[ComponentsByName, str]:
    """Return `paths` without their common parent directories, and the name of the innermost one or `root_name`."""
    innermost_name = root_name
    while all(len(path) > 1 for path in paths.values()):
        first_components = {path[0] for path in paths.values()}
        if len(first_components) != 1:
            break
        innermost_name = first_components.pop()
        paths = {name: path[1:] for name, path in paths.items()}
    return paths, innermost_name


def _strip_split_directories(paths: ComponentsByName, directories: list[str]) -> tuple[ComponentsByName, str]:
    """Return the `paths` in `directories`, each stripped separately, and the first one's innermost directory."""
    stripped_paths: ComponentsByName = {}
    innermost_names = []
    for directory in directories:
        split_paths = {name: path for name, path in paths.items() if path[0] == directory}
        split_paths, innermost_name = _strip_common_directories(split_paths, directory)
        stripped_paths |= split_paths
        innermost_names.append(innermost_name)
    return stripped_paths, innermost_names[0]


def _count_images_by_split(paths: ComponentsByName) -> dict[str, int]:
    """Return the image count of each top-level directory, or an empty dict if they are not a predefined split."""
    image_counts = Counter(path[0] for path in paths.values())
    split_names = list(filter(None, map(get_split_name, image_counts)))
    if len(set(split_names)) > 1 and len(split_names) >= MIN_SPLIT_DIRECTORY_FRACTION * len(image_counts):
        return dict(sorted(image_counts.items()))
    return {}


def _select_splits(directories: list[str], split: str, source_path: Path) -> list[str]:
    split_directories = [directory for directory in directories if get_split_name(directory)]
    if split == "all":
        return split_directories
    for split_name in ACCEPTED_SPLIT_NAMES.get(split, ACCEPTED_SPLIT_NAMES["test"]):
        matches = [directory for directory in split_directories if get_split_name(directory) == split_name]
        if matches:
            return matches
    raise DigitsError(
        f"{source_path} is split into {format_truncated_list(split_directories)}, with no {split} directory. "
        "Pass one of its directories."
    )


def _assign_ids(paths: ComponentsByName) -> tuple[list[str], np.ndarray]:
    """Return the names sorted by id, and the ids: N if all files are like img_N.jpg with distinct N, else the paths."""
    matches = {name: NUMBERED_FILE_PATTERN.fullmatch(path[-1]) for name, path in paths.items()}
    name_by_number = {int(match["number"]): name for name, match in matches.items() if match}
    prefixes = {match["prefix"].lower() for match in matches.values() if match}
    if len(name_by_number) == len(paths) and len(prefixes) == 1:
        numbers = sorted(name_by_number)
        return [name_by_number[number] for number in numbers], np.array(numbers, np.int64)
    id_by_name = {name: "/".join(path) for name, path in paths.items()}
    names = sorted(id_by_name, key=lambda name: natural_sort_key(id_by_name[name]))
    return names, np.array([id_by_name[name] for name in names])
