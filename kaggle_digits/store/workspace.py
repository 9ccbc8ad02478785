"""A workspace: the directory that holds one competition's data, runs and ledger."""

import re
from functools import cached_property
from itertools import chain
from pathlib import Path

import numpy as np

from kaggle_digits.data.dataset import ImageDataset
from kaggle_digits.data.io.file_source import FileSource
from kaggle_digits.data.io.tables import filter_by_stem, list_tables
from kaggle_digits.data.leakage.checker import LeakChecker
from kaggle_digits.data.loader import DatasetLoader
from kaggle_digits.data.preprocessing.preprocessor import Preprocessor
from kaggle_digits.errors import DigitsError
from kaggle_digits.store.schemas.workspace import WorkspaceSettings
from kaggle_digits.submission.template import SubmissionTemplate, read_template
from kaggle_digits.utils import files

DIGIT_RECOGNIZER = "digit-recognizer"
PRACTICE_COMPETITION = "local practice"  # No slug has a space.
TABLE_STEMS = ("train", "test", "sample_submission")
SLUG_PATTERN = re.compile(r"[A-Za-z0-9][\w-]*")


class Workspace:
    def __init__(self, root: Path | str = ".") -> None:
        self.root = Path(root).expanduser()
        if self.root.is_file():
            raise DigitsError(f"--workspace takes a directory, but {self.root} is a file.")
        self.data_directory = self.root / "data"
        self.runs_directory = self.root / "runs"
        self.submissions_directory = self.root / "submissions"
        self.cache_directory = self.root / ".cache"
        self.leak_checker = LeakChecker(self.cache_directory)
        self.settings_path = self.root / "workspace.json"
        self.test_origins_path = self.root / "practice" / "origins.npz"

    @cached_property
    def loader(self) -> DatasetLoader:
        return DatasetLoader(self.cache_directory)

    @property
    def competition(self) -> str:
        if not self.settings_path.exists():
            return DIGIT_RECOGNIZER
        return WorkspaceSettings.read(self.settings_path).competition

    def make_relative(self, path: Path) -> Path:
        """Return `path` as it is stored: relative if it is inside the workspace, so that it moves with it."""
        path, root = path.resolve(), self.root.resolve()
        return path.relative_to(root) if path.is_relative_to(root) else path

    def is_used(self) -> bool:
        """Return whether data or a ledger bind the workspace to its competition."""
        paths = [*self.data_directory.glob("[!.]*"), *self.submissions_directory.glob("[!.]*")]
        return any(path != self.submissions_directory / "README.md" for path in paths)

    def check_available_for(self, competition: str) -> None:
        """Raise unless `competition` is a slug, and the workspace is unused or already bound to it."""
        if not SLUG_PATTERN.fullmatch(competition):
            raise DigitsError(f"--competition takes a slug such as {DIGIT_RECOGNIZER}, but got {competition!r}.")
        if competition != self.competition and self.is_used():
            raise DigitsError(
                f"This workspace belongs to {self.competition}. Give {competition} its own, with --workspace DIR."
            )

    def bind_competition(self, competition: str) -> None:
        WorkspaceSettings(competition=competition).write(self.settings_path)

    def find_table(self, stem: str) -> FileSource | None:
        """Find `stem`.csv in data/: as a file, in the directory that a browser unpacks, or in the zip that it saves."""
        paths = sorted(self.data_directory.glob("[!.]*"))
        if top_level_tables := filter_by_stem(list(map(FileSource, paths)), stem):
            return top_level_tables[0]
        archives = (list_tables(path) for path in paths if path.suffix.lower() == ".zip")
        directories = (list(map(FileSource, sorted(path.iterdir()))) for path in paths if path.is_dir())
        # Any other directory or zip may hold unrelated data.
        for tables in chain(archives, directories):
            has_all_tables = all(filter_by_stem(tables, table_stem) for table_stem in TABLE_STEMS)
            is_zipped_table = len(tables) == 1 and tables[0].path.name.lower() in (f"{stem}.zip", f"{stem}.csv.zip")
            if has_all_tables or is_zipped_table:
                return (filter_by_stem(tables, stem) or tables)[0]
        return None

    def list_missing_tables(self) -> list[str]:
        return [f"{stem}.csv" for stem in TABLE_STEMS if not self.find_table(stem)]

    def load_dataset(
        self, source: FileSource | Path, split: str = "train", preprocessor: Preprocessor | None = None
    ) -> ImageDataset:
        """Read any source.

        Args:
            source: A table, an IDX file, an image, a directory or a zip.
            split: Which part of a source with a predefined split: `train`, `test` or `all`.
            preprocessor: Without one, tables and IDX files stay as they are, and image files choose their own.
        """
        return self.loader.load_dataset(self.loader.discover_source(source, split), preprocessor)

    def load_table(self, stem: str) -> ImageDataset | None:
        """Return the images of `stem`.csv in data/, if it exists."""
        table = self.find_table(stem)
        return self.load_dataset(table) if table else None

    def load_template(self) -> SubmissionTemplate | None:
        table = self.find_table("sample_submission")
        return read_template(table) if table else None

    def load_matching_template(self, digest: str, ids: np.ndarray) -> SubmissionTemplate | None:
        """Return the template if the images with this `digest` and these `ids` are the competition's test images."""
        if test_dataset := self.load_table("test"):
            return self.load_template() if test_dataset.digest == digest else None
        template = self.load_template()
        return template if template and template.matches_ids(ids) else None

    def load_test_fingerprints(self) -> np.ndarray:
        """Return the test images' fingerprints, and in a practice competition those of their source files too."""
        fingerprints = [np.zeros(0, "<u8")]
        if test_dataset := self.load_table("test"):
            fingerprints.append(test_dataset.fingerprints)
        if self.test_origins_path.exists():
            fingerprints.append(files.read_arrays(self.test_origins_path)["fingerprints"])
        return np.concatenate(fingerprints)

    def create_missing_data_error(self, description: str) -> DigitsError:
        return DigitsError(
            f"There is no {description} in {self.data_directory}. Run `kaggle-digits download`, or put the "
            "competition's files or its zip there. `make demo` works without an account."
        )
