"""Write a practice competition: Kaggle's three tables, the solution, and the handout for entrants."""

import zipfile
from itertools import compress
from pathlib import Path

import numpy as np

from kaggle_digits.competition.practice.local_competition import PracticeCompetition, get_bundled_digits_path
from kaggle_digits.competition.practice.splitting import PracticeSplit
from kaggle_digits.data.dataset import ImageDataset
from kaggle_digits.data.readers.pixel_csv import write_pixel_csv
from kaggle_digits.errors import DigitsError
from kaggle_digits.store.schemas.practice import SolutionRecord, write_test_origins
from kaggle_digits.store.schemas.workspace import WorkspaceSettings
from kaggle_digits.store.workspace import PRACTICE_COMPETITION, TABLE_STEMS, Workspace
from kaggle_digits.submission.template import SubmissionTemplate
from kaggle_digits.utils import files


def check_workspace_unused(workspace: Workspace) -> None:
    """Raise if `workspace` has data, a ledger or a practice competition."""
    if workspace.is_used() or workspace.competition == PRACTICE_COMPETITION:
        raise DigitsError(
            f"{workspace.root.resolve()} already has data, a ledger or a practice competition. "
            "Give the new one a directory of its own, with --workspace DIR."
        )


def load_source(workspace: Workspace, source: Path | None) -> tuple[ImageDataset, np.ndarray]:
    """Read the images of a competition.

    Args:
        workspace: Provides the readers and the leak check.
        source: Labeled images, or None for the bundled digits, which hold no copies.

    Returns:
        The images with their copies grouped, and True for each that is a bundled digit or a copy of one.
    """
    bundled_digits = workspace.load_dataset(get_bundled_digits_path(), "all")
    if source is None:
        return bundled_digits, np.ones(len(bundled_digits), bool)
    dataset = workspace.leak_checker.group_copies(workspace.load_dataset(source, "all"))
    return dataset, workspace.leak_checker.get_overlap_mask(dataset, bundled_digits)


def write_competition(
    competition: PracticeCompetition, dataset: ImageDataset, split: PracticeSplit, daily_limit: int | None
) -> None:
    """Write a competition's files, and then bind its workspace to it.

    Args:
        competition: Gives the paths. Its workspace must be unused.
        dataset: The labeled images.
        split: The split of `dataset`. If entrants can look up its test labels, no handout is written.
        daily_limit: The number of submissions that each team may make in a day, or None for no limit.
    """
    workspace = competition.workspace
    train_dataset = dataset.select(split.train_indices)
    test_dataset = dataset.select(split.test_indices)
    test_ids = np.arange(1, len(test_dataset) + 1)
    template = SubmissionTemplate(tuple(map(str, test_ids.tolist())))

    with competition.acquire_lock():
        check_workspace_unused(workspace)
        train_path = competition.data_directory / "train.csv"
        write_pixel_csv(train_path, train_dataset)
        write_pixel_csv(competition.data_directory / "test.csv", ImageDataset(test_dataset.pixels, test_ids))
        class_names_by_label = _map_class_names(train_dataset, workspace.load_dataset(train_path))
        classes = tuple(dict.fromkeys(class_names_by_label.values()))
        sample_text = template.render([classes[0]] * len(test_dataset))
        files.write_text(competition.data_directory / "sample_submission.csv", sample_text)

        true_labels = [class_names_by_label[label] for label in split.test_labels.tolist()]
        solution = SolutionRecord(
            classes=classes,
            labels=dict(zip(template.ids, true_labels, strict=True)),
            private=list(compress(template.ids, split.private_mask)),
            daily_limit=daily_limit,
        )
        solution.write(competition.solution_path)

        # The overlap check must also recognize the source files of the images that preprocessing changed.
        changed_mask = test_dataset.fingerprints != test_dataset.pixel_fingerprints
        write_test_origins(workspace.test_origins_path, test_dataset.fingerprints[changed_mask])
        if split.has_known_test_labels:
            competition.handout_path.unlink(missing_ok=True)  # An interrupted call may have left one.
        else:
            _write_handout(competition)
        workspace.bind_competition(PRACTICE_COMPETITION)


def _map_class_names(written: ImageDataset, reloaded: ImageDataset) -> dict[int, str]:
    """Return the name of each label of `written` as entrants read it from train.csv, where `07` has become `7`."""
    if written.labels is not None and reloaded.labels is not None and np.array_equal(written.pixels, reloaded.pixels):
        label_pairs = sorted(set(zip(written.labels.tolist(), reloaded.labels.tolist(), strict=True)))
        if len(label_pairs) == len(reloaded.classes):
            return {label: reloaded.classes[reloaded_label] for label, reloaded_label in label_pairs}
    raise DigitsError("These images change when they are written as a pixel CSV. Check that the class names differ.")


def _write_handout(competition: PracticeCompetition) -> None:
    """Zip a workspace for entrants. It is bound to the practice competition, so its `submit` cannot reach Kaggle."""
    settings = WorkspaceSettings(competition=PRACTICE_COMPETITION)
    with (
        files.atomic_write(competition.handout_path) as file,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        for stem in TABLE_STEMS:
            archive.write(competition.data_directory / f"{stem}.csv", f"data/{stem}.csv")
        settings_text = files.format_versioned_json(settings.model_dump(), settings.format_version)
        archive.writestr(competition.workspace.settings_path.name, settings_text)
