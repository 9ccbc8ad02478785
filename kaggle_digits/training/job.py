"""A training job: from options and a workspace to a finished run, by reusing, resuming or training."""

import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, TypedDict

import numpy as np

from kaggle_digits import __version__
from kaggle_digits.backend.initialization import initialize_backend
from kaggle_digits.config.loading import load_preset
from kaggle_digits.config.recipe import Recipe
from kaggle_digits.data.dataset import ImageDataset
from kaggle_digits.data.preprocessing.preprocessor import Preprocessor
from kaggle_digits.progress import Progress
from kaggle_digits.store import run_store
from kaggle_digits.store.run import Run
from kaggle_digits.store.schemas.job import JobRecord
from kaggle_digits.store.schemas.run import RunDescription, RunRecord
from kaggle_digits.store.schemas.signatures import SIGNATURES_FILE, RunSignatures
from kaggle_digits.store.workspace import Workspace
from kaggle_digits.submission.template import SubmissionTemplate, hash_text
from kaggle_digits.training.budget import TimeBudget, choose_recipe_index
from kaggle_digits.training.interrupted_runs import list_interrupted_runs
from kaggle_digits.training.job_inputs import load_job_inputs
from kaggle_digits.training.job_preprocessing import get_preprocessor_fields
from kaggle_digits.training.options import PHOTO_PRESET, PRESETS_BY_COST, TrainingOptions
from kaggle_digits.training.run_reuse import can_reuse_run
from kaggle_digits.training.trainer import Trainer


class JobIdentity(TypedDict):
    """The hashes that two jobs must share to give the same run, under their keys in `job.json` and `run.json`."""

    requested: str
    data: str
    test: str | None


class JobResult(NamedTuple):
    run: Run
    was_reused: bool


@dataclass(frozen=True)
class TrainingJob:
    """A training whose inputs were loaded and checked. `JobInputs` describes them."""

    workspace: Workspace
    options: TrainingOptions
    recipe: Recipe
    preprocessor: Preprocessor
    dataset: ImageDataset
    test_dataset: ImageDataset | None
    template: SubmissionTemplate | None
    dropped_test_image_count: int
    warnings: tuple[str, ...]

    @classmethod
    def from_options(
        cls, workspace: Workspace, options: TrainingOptions, resumed_record: JobRecord | None = None
    ) -> "TrainingJob":
        """Return the job for `options`, after reading and checking all of its inputs, without starting Keras.

        Args:
            workspace: Holds the data, unless `options` names other paths, and receives the run.
            options: What to train.
            resumed_record: The record of the run to resume, whose validation split the job then keeps.
        """
        inputs = load_job_inputs(workspace, options, resumed_record)
        return cls(
            workspace=workspace,
            options=options,
            recipe=inputs.recipe,
            preprocessor=inputs.preprocessor,
            dataset=inputs.dataset,
            test_dataset=inputs.test_dataset,
            template=inputs.template,
            dropped_test_image_count=inputs.dropped_test_image_count,
            warnings=inputs.warnings,
        )

    @property
    def identity(self) -> JobIdentity:
        return JobIdentity(
            requested=hash_text(self.recipe.model_dump_json(exclude_defaults=True)),
            data=self.dataset.digest,
            test=self.test_dataset.digest if self.test_dataset else None,
        )

    def find_finished_run(self) -> Run | None:
        """Return the latest run that has this recipe, data and time budget."""
        for run in reversed(run_store.list_runs(self.workspace.runs_directory)):
            is_same_job = self._matches_record(run.record) and self._has_same_split(run) and self._has_same_tone(run)
            if is_same_job and can_reuse_run(run, self.recipe, self.test_dataset, self.template):
                return run
        return None

    def find_interrupted_run(self) -> str | None:
        """Return the name of the latest interrupted run that has this recipe, data and time budget."""
        for run in reversed(list_interrupted_runs(self.workspace.runs_directory)):
            has_same_split = run.job_record.content_check or self.dataset.group_fingerprints is None
            if has_same_split and self._matches_record(run.job_record):
                return run.name
        return None

    def reuse_or_train_run(
        self, progress: Progress, *, name_stem: str | None = None, before_training: Callable[[], object] | None = None
    ) -> JobResult:
        """Return this job's finished run if there is one. Else resume its interrupted run, or else train a new one.

        Args:
            progress: Receives messages and the completed fraction.
            name_stem: The start of a new run's name; by default the preset's name.
            before_training: Is called unless a run is reused, and may raise to prevent the training.
        """
        if run := self.find_finished_run():
            return JobResult(run, was_reused=True)
        if before_training:
            before_training()
        if interrupted_name := self.find_interrupted_run():
            return JobResult(self.train_run(interrupted_name, progress, resume=True), was_reused=False)
        name = run_store.resolve_run_name(self.workspace.runs_directory, None, name_stem) if name_stem else None
        return JobResult(self.train_run(name, progress), was_reused=False)

    def train_run(
        self, name: str | None, progress: Progress, *, resume: bool = False, started: float | None = None
    ) -> Run:
        """Train under runs/.partial, which keeps the work after an interruption, and publish the run.

        Args:
            name: The run's name, or None to generate one.
            progress: Receives messages and the completed fraction.
            resume: Whether to continue the interrupted run `name`.
            started: When the time budget began, on the clock of `time.monotonic`; by default now.
        """
        name_stem = "timed" if self.options.auto_selects_preset else self.options.preset_name
        runs_directory = self.workspace.runs_directory
        with run_store.reserve_run_directory(runs_directory, name, name_stem, resume=resume) as partial_directory:
            try:
                return self.train_in_directory(partial_directory, progress, resume=resume, started=started)
            except KeyboardInterrupt:
                progress.say(f"To resume the run: kaggle-digits train --resume --name {partial_directory.name}")
                raise

    def train_in_directory(
        self, partial_directory: Path, progress: Progress, *, resume: bool = False, started: float | None = None
    ) -> Run:
        """Do what `train` does, without taking a lock.

        Args:
            partial_directory: A directory in runs/.partial that no other process uses. Its name is the run's.
            progress: Receives messages and the completed fraction.
            resume: Whether to continue the interrupted run in `partial_directory`.
            started: When the time budget began, on the clock of `time.monotonic`; by default now.
        """
        start_time = started or time.monotonic()
        job_path = partial_directory / run_store.JOB_FILE
        if not resume:
            self._create_job_record().write(job_path)
        job_record = JobRecord.read(job_path)
        has_checkpoint = (partial_directory / run_store.CHECKPOINT_FILE).exists()
        self._report_warnings(progress)
        if "keras" not in sys.modules:
            progress.say("Starting Keras.")
        initialize_backend()

        # A run with a checkpoint finishes the recipe that was fitted to its budget, unless it gets a new budget.
        minutes = self.options.minutes
        if not minutes and not has_checkpoint:
            minutes = job_record.minutes
        budget = None
        if minutes:
            budget = TimeBudget(start_time, minutes * 60)
            if job_record.choose_preset and not has_checkpoint:
                job_record.preset, job_record.recipe = self._choose_preset(job_record, budget)
            job_record.minutes = minutes
            job_record.write(job_path)

        trainer = Trainer(job_record.recipe, self.dataset, self.test_dataset, partial_directory, progress)
        if budget:
            trainer.apply_budget(budget, choose_seeds=job_record.choose_seeds)
        details, arrays = trainer.train_networks()
        details.versions["kaggle-digits"] = __version__
        signatures = self.workspace.leak_checker.load_signatures(self.dataset)
        RunSignatures(signatures, self.dataset.buckets).write(partial_directory / SIGNATURES_FILE)
        return run_store.publish_run(partial_directory, self._describe_run(job_record), details, arrays, self.template)

    def _matches_record(self, record: JobRecord | RunRecord) -> bool:
        stored_identity = {"requested": record.requested, "data": record.data, "test": record.test}
        return stored_identity == self.identity and record.minutes == self.options.minutes

    def _has_same_tone(self, run: Run) -> bool:
        """Return whether `run` matched its test images' polarity and scale as this job does. The digests omit that."""
        fields = get_preprocessor_fields(self.preprocessor)
        return run.record.preparation in (None, fields["preparation"]) and run.record.tone == fields["tone"]

    def _has_same_split(self, run: Run) -> bool:
        """Return whether `run`, which has this job's data, also kept the inexact copies in one bucket."""
        if self.dataset.group_fingerprints is None:
            return True
        path = run.directory / SIGNATURES_FILE
        return path.exists() and np.array_equal(RunSignatures.read(path).buckets, self.dataset.buckets)

    def _report_warnings(self, progress: Progress) -> None:
        for warning in self.warnings:
            progress.say(warning)
        if self.dropped_test_image_count:
            progress.say(f"Dropped {self.dropped_test_image_count:,} training images that are also in the test set.")

    def _choose_preset(self, job_record: JobRecord, budget: TimeBudget) -> tuple[str, Recipe]:
        """Return the name and the recipe of the most expensive preset that `budget` has time for."""
        preset_names = (PHOTO_PRESET,) if self.preprocessor.is_for_photos else PRESETS_BY_COST
        recipes = [load_preset(name).changed(job_record.settings) for name in preset_names]
        preset_index = choose_recipe_index(recipes, self.dataset, budget)
        return preset_names[preset_index], recipes[preset_index]

    def _create_job_record(self) -> JobRecord:
        options = self.options
        return JobRecord(
            **self.identity,
            preset=options.preset_name,
            recipe=self.recipe,
            minutes=options.minutes,
            choose_preset=options.auto_selects_preset,
            choose_seeds=not options.recipe and "seeds" not in options.settings,
            settings={key: value for key, value, _ in self.recipe.describe_keys() if key in options.settings},
            data_path=str(options.data.resolve()) if options.data else None,
            test_path=str(options.test.resolve()) if options.test else None,
            side=options.split,
            content_check=True,
            validation_split=self.dataset.validation_mask is not None,
        )

    def _describe_run(self, job_record: JobRecord) -> RunDescription:
        return RunDescription(
            preset=job_record.preset,
            minutes=job_record.minutes,
            requested=job_record.requested,
            data=job_record.data,
            test=job_record.test,
            classes=self.dataset.classes,
            shape=self.dataset.shape,
            dropped_test_images=self.dropped_test_image_count,
            source=str(self.workspace.make_relative(self.options.data)) if self.options.data else None,
            side=self.options.split if self.dataset.validation_mask is None else "all",
            **get_preprocessor_fields(self.preprocessor),
        )
