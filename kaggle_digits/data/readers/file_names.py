"""Interpret the name of a table's file: its split, and whether it holds the images or the labels of a dataset."""

import re
from collections.abc import Sequence
from itertools import groupby

from kaggle_digits.data.io.file_source import FileSource
from kaggle_digits.errors import DigitsError
from kaggle_digits.utils.formatting import format_truncated_list

LABEL_WORDS = {"label", "labels", "target", "targets", "y"}
IMAGE_WORDS = {"image", "images", "img", "imgs", "pixels", "features", "data", "x"}
FORMAT_WORD_PATTERN = re.compile(r"idx\d?|ubyte|int|gz|csv|tsv|txt|np[yz]")
EMBEDDED_WORD_PATTERN = re.compile(r"train|test|images?|imgs?|labels?")  # Also words inside `trainlabels`.
DIMENSIONS_PATTERN = re.compile(r"\d+k? ?x ?\d+")  # As in `csvTrainImages 60k x 784.csv`.
CAMEL_CASE_BOUNDARY_PATTERN = re.compile(r"(?<=[a-z])(?=[A-Z])")
NAME_PATTERN_BY_SPLIT = {
    "train": re.compile(r"(?<![a-z])[xy]?train"),
    "val": re.compile(r"(?<![a-z])[xy]?(valid|(val|dev|eval)(?![a-z]))"),
    "test": re.compile(r"(?<![a-z])[xy]?(test|t10k)"),
}


def has_split_name(name: str, split: str) -> bool:
    """Return whether the file name or path `name` denotes `split`, which is `train`, `val` or `test`."""
    return bool(NAME_PATTERN_BY_SPLIT[split].search(CAMEL_CASE_BOUNDARY_PATTERN.sub(" ", name).lower()))


def has_label_name(file: FileSource) -> bool:
    """Return whether `file` is named like a file of labels, such as train_labels.csv or y_train.npy."""
    words = set(_split_words(file.name.partition(".")[0]))
    return bool(words & LABEL_WORDS) and not words & (IMAGE_WORDS - {"data"})


def find_label_file(image_file: FileSource, label_files: Sequence[FileSource]) -> FileSource | None:
    """Return the one of `label_files` whose path is that of `image_file`, apart from words like images and labels.

    Raises:
        DigitsError: If several match, other than a file and its gzipped copy.
    """
    dataset_key = get_dataset_key(image_file)
    matches = [file for file in label_files if file != image_file and get_dataset_key(file) == dataset_key]
    if len({tuple(_split_words(file.name.removesuffix(".gz"))) for file in matches}) > 1:
        raise DigitsError(f"{image_file} has several files of labels: {format_truncated_list(matches)}. Keep one.")
    return matches[0] if matches else None


def get_dataset_key(file: FileSource) -> tuple[str, ...]:
    """Return what the paths of a dataset's files have in common: `train` for train-images-idx3-ubyte.gz."""
    component_keys = ["".join(filter(_is_dataset_word, _split_words(name))) for name in file.path_components]
    # Some archives wrap each file in a directory of the same name.
    return tuple(key for key, _ in groupby(filter(None, component_keys)))


def _split_words(name: str) -> list[str]:
    name = EMBEDDED_WORD_PATTERN.sub(r" \g<0> ", DIMENSIONS_PATTERN.sub(" ", name.lower()))
    return re.findall(r"[^\W_]+", name)


def _is_dataset_word(word: str) -> bool:
    return word not in LABEL_WORDS and word not in IMAGE_WORDS and not FORMAT_WORD_PATTERN.fullmatch(word)
