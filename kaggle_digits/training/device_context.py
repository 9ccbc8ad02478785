"""What each device of a run has for itself: the dataset, the compiled train steps and the predictors."""

from pathlib import Path

from kaggle_digits.backend.devices import Device
from kaggle_digits.config.recipe import Recipe
from kaggle_digits.data.dataset import ImageDataset
from kaggle_digits.training.loop import TrainingLoop
from kaggle_digits.training.members import MemberStore
from kaggle_digits.training.network_plan import NetworkPlan
from kaggle_digits.training.run_recorder import RunRecorder
from kaggle_digits.training.train_step import CompiledTrainStep, copy_to_device


class DeviceContext:
    """Can train any network of a run. An architecture is compiled when the device first uses it.

    Args:
        device: Where everything is built.
        recipe: Gives the architectures.
        dataset: The labeled images.
        test_dataset: The images that every member predicts, if any.
        run_directory: Receives the members.
        recorder: Counts the time that building takes.
    """

    def __init__(
        self,
        device: Device,
        recipe: Recipe,
        dataset: ImageDataset,
        test_dataset: ImageDataset | None,
        run_directory: Path,
        recorder: RunRecorder,
    ) -> None:
        assert dataset.labels is not None
        self.device = device
        self._dataset = dataset
        with device.activate():
            self.member_store = MemberStore(recipe, dataset, test_dataset, run_directory, device)
            recorder.record_predict_time()
            device_dataset = copy_to_device(dataset.pixels, dataset.labels)
            self.train_steps = [
                CompiledTrainStep(architecture, device_dataset, len(dataset.classes), device)
                for architecture in recipe.get_architectures()
            ]
            recorder.record_train_time()

    def create_loop(self, recipe: Recipe, plan: NetworkPlan) -> TrainingLoop:
        """Return the loop that trains the network of `plan` on this device, by the schedule of `recipe`."""
        return TrainingLoop(self.train_steps[plan.architecture_index], recipe, self._dataset, plan.train_indices)
