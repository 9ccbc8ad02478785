"""Train every fold, seed and snapshot of a recipe into a run's directory, on all devices of the machine."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from kaggle_digits.backend.devices import Device, choose_device, list_devices
from kaggle_digits.backend.initialization import get_library_versions
from kaggle_digits.backend.operations import count_compilations
from kaggle_digits.config import model_summary
from kaggle_digits.config.recipe import Recipe
from kaggle_digits.data.dataset import ImageDataset
from kaggle_digits.data.splits import get_validation_masks
from kaggle_digits.errors import DigitsError
from kaggle_digits.progress import Progress
from kaggle_digits.store.run import RECIPE_FILE
from kaggle_digits.store.schemas.run import RunArrays, TrainingDetails
from kaggle_digits.training.budget import BudgetController, TimeBudget
from kaggle_digits.training.checkpoint import Checkpoint, NetworkProgress, load_checkpoint
from kaggle_digits.training.costs import DeviceCosts, measure_device_costs
from kaggle_digits.training.device_context import DeviceContext
from kaggle_digits.training.device_pool import StopSignal, run_tasks
from kaggle_digits.training.loop import TrainingLoop
from kaggle_digits.training.network_plan import NetworkPlan, plan_networks
from kaggle_digits.training.network_trainer import NetworkTrainer, SharedRunState
from kaggle_digits.training.pacer import Pacer
from kaggle_digits.training.run_progress import NetworkWork, RunProgress
from kaggle_digits.training.run_recorder import RunRecorder
from kaggle_digits.utils import files


class Trainer:
    """Trains a run, or continues it from the checkpoint in its directory. Each device trains one network at a time.

    Args:
        recipe: The recipe as it was requested. A checkpoint's recipe, which a time budget may have fitted, replaces it.
        dataset: The labeled images, for training and validation.
        test_dataset: The images that every member predicts, if any.
        run_directory: Receives the members, the model, the recipe and the checkpoints.
        progress: Receives messages and the completed fraction.
    """

    def __init__(
        self,
        recipe: Recipe,
        dataset: ImageDataset,
        test_dataset: ImageDataset | None,
        run_directory: Path,
        progress: Progress,
    ) -> None:
        self._requested_recipe = recipe
        self._dataset = dataset
        self._test_dataset = test_dataset
        self._run_directory = run_directory
        self._progress = progress
        self._validation_masks = get_validation_masks(dataset, recipe)
        if any(mask.all() for mask in self._validation_masks):
            raise DigitsError(
                f"All {len(dataset)} images would be in the validation set. Use more images, or --set holdout=0."
            )
        self._step_flop = [
            model_summary.count_step_flop(architecture, dataset.shape, len(dataset.classes))
            for architecture in recipe.get_architectures()
        ]
        self._budget_controller: BudgetController | None = None
        self._devices = list_devices(choose_device(recipe))
        self._contexts: list[DeviceContext] = []  # Of the first devices, as far as they were needed.
        self._checkpoint = load_checkpoint(run_directory) or Checkpoint(recipe, self._devices[0].to_record())
        self._recorder = RunRecorder(self._checkpoint, run_directory)

    @property
    def _recipe(self) -> Recipe:
        return self._checkpoint.recipe

    def apply_budget(self, budget: TimeBudget, *, choose_seeds: bool) -> None:
        """Fit the recipe to `budget`, unless the run has begun, and keep the training within it.

        Args:
            budget: The time limit.
            choose_seeds: Whether the budget sets `seeds` as well as `epochs`.
        """
        if not self._checkpoint.has_begun:  # The budget replaces the pace, which would restrict the run to one device.
            self._checkpoint.recipe = self._recipe.model_copy(update={"pace": ()})
        can_add_seeds = choose_seeds and not self._checkpoint.has_begun
        contexts = self._get_contexts(len(self._devices) if can_add_seeds else self._count_usable_devices())
        plans = self._plan_networks(seed_count=len(self._step_flop))[:: len(self._validation_masks)]
        costs: list[DeviceCosts] = []

        def measure_costs(context: DeviceContext, _: DeviceContext, stop_signal: StopSignal) -> None:
            loops = [context.create_loop(self._recipe, plan) for plan in plans]
            prediction_count = self._count_member_predictions(plans[0])
            with context.device.activate():
                costs.append(
                    measure_device_costs(loops, context.member_store.predictors, prediction_count, stop_signal)
                )

        run_tasks(contexts, contexts, measure_costs)  # Every device compiles now, so that the fit includes that time.
        self._budget_controller = BudgetController.from_device_costs(budget, costs)
        if not self._checkpoint.has_begun:
            image_count = len(contexts[0].create_loop(self._recipe, plans[0]).train_indices)
            self._checkpoint.recipe = self._budget_controller.fit_recipe(
                self._recipe, image_count, choose_seeds=choose_seeds
            )

    def train_networks(self) -> tuple[TrainingDetails, RunArrays]:
        """Train the networks that are not finished, save the model and the recipe, and return the run's results."""
        checkpoint = self._checkpoint
        contexts = self._get_contexts(self._count_usable_devices())
        plans = self._plan_networks(self._recipe.seeds)
        loops = [contexts[0].create_loop(self._recipe, plan) for plan in plans]
        checkpoint.networks += [NetworkProgress() for _ in plans[len(checkpoint.networks) :]]
        device = replace(self._devices[0], gpu_count=len(contexts))
        self._record_device(device)
        self._report_start(device, loops)

        pacer = Pacer(checkpoint, plans, loops, self._budget_controller)
        run_progress = RunProgress(self._progress, self._recipe, self._list_work(plans, loops), len(contexts))
        run = SharedRunState(checkpoint, self._recorder, pacer, run_progress, self._step_flop)

        def train_network(context: DeviceContext, plan: NetworkPlan, stop_signal: StopSignal) -> None:
            NetworkTrainer(run, context, plan, stop_signal).train_network()

        unfinished_plans = [plan for plan in plans if not checkpoint.networks[plan.network_index].is_finished]
        try:
            run_tasks(contexts, unfinished_plans, train_network)
            with contexts[0].device.activate():
                arrays, temperature = contexts[0].member_store.combine_members(checkpoint.members)
        finally:
            self._progress.finish()
        final_recipe = self._recipe.model_copy(update={"pace": pacer.get_final_pace()})
        files.write_json(self._run_directory / RECIPE_FILE, final_recipe.model_dump(mode="json"))
        self._recorder.record_predict_time()
        return self._create_details(temperature), arrays

    def _count_usable_devices(self) -> int:
        """Return how many networks can train at once. `Pacer` explains why a pace allows only one."""
        return 1 if self._recipe.pace else min(len(self._devices), self._recipe.folds * self._recipe.seeds)

    def _get_contexts(self, device_count: int) -> list[DeviceContext]:
        """Return the contexts of the first `device_count` devices, after building those that are missing."""
        self._contexts += [
            DeviceContext(
                device, self._requested_recipe, self._dataset, self._test_dataset, self._run_directory, self._recorder
            )
            for device in self._devices[len(self._contexts) : device_count]
        ]
        return self._contexts[:device_count]

    def _plan_networks(self, seed_count: int) -> list[NetworkPlan]:
        return plan_networks(self._validation_masks, seed_count, architecture_count=len(self._step_flop))

    def _count_member_predictions(self, plan: NetworkPlan) -> int:
        test_count = len(self._test_dataset) if self._test_dataset else 0
        return test_count + len(plan.validation_indices)

    def _count_parameters(self) -> int:
        return int(self._contexts[0].member_store.networks[0].count_params())

    def _list_work(self, plans: list[NetworkPlan], loops: list[TrainingLoop]) -> list[NetworkWork]:
        return [
            NetworkWork(
                step_flop=self._step_flop[plan.architecture_index],
                total_steps=loop.total_steps,
                total_predictions=self._recipe.snapshots * self._count_member_predictions(plan),
                completed_steps=network.count_completed_steps(loop),
                completed_predictions=len(network.members) * self._count_member_predictions(plan),
            )
            for plan, loop, network in zip(plans, loops, self._checkpoint.networks, strict=True)
        ]

    def _record_device(self, device: Device) -> None:
        """Note if the checkpoint is from another device. `choose_device` has enforced every explicit setting."""
        checkpoint = self._checkpoint
        previous_device = Device.from_record(checkpoint.device)
        if checkpoint.has_begun and previous_device != device:
            self._progress.say(
                f"The run {self._run_directory.name} was interrupted on {previous_device.backend} ({previous_device}), "
                f"and continues on {device.backend} ({device})."
            )
            checkpoint.previous_devices.append(checkpoint.device)
        checkpoint.device = device.to_record()

    def _report_start(self, device: Device, loops: list[TrainingLoop]) -> None:
        action = "Resuming" if self._checkpoint.has_begun else "Training"
        networks = (
            f"{len(loops)} networks" if len(loops) > 1 else f"a network of {self._count_parameters():,} parameters"
        )
        self._progress.say(
            f"{action} {networks} on {len(loops[0].train_indices):,} images for "
            f"{loops[0].total_steps:,} steps ({device})."
        )

    def _create_details(self, temperature: float) -> TrainingDetails:
        checkpoint = self._checkpoint
        train_steps = [train_step for context in self._contexts for train_step in context.train_steps]
        return TrainingDetails(
            train_seconds=checkpoint.train_seconds,
            predict_seconds=checkpoint.predict_seconds,
            train_flop=checkpoint.train_flop,
            parameters=self._count_parameters(),
            xla=checkpoint.device.xla,
            device=checkpoint.device,
            devices=[*checkpoint.previous_devices, checkpoint.device],
            compilations=sum(count_compilations(train_step.compiled_function) for train_step in train_steps),
            versions=get_library_versions() | {"numpy": np.__version__},
            temperature=temperature,
            members=checkpoint.members,
            history=[point for network in checkpoint.networks for point in network.history],
        )
