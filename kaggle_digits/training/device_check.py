"""Train a few steps of the real program on a device, to learn whether it computes correctly, and how fast."""

import math
from typing import NamedTuple

import numpy as np

from kaggle_digits.backend.devices import Device, choose_device
from kaggle_digits.config.loading import load_preset
from kaggle_digits.config.recipe import Recipe
from kaggle_digits.data.dataset import ImageDataset
from kaggle_digits.training.costs import create_standalone_loop, measure_seconds_per_step
from kaggle_digits.training.loop import TrainingLoop

CHECKED_PRESET = "fast"
CHECKED_SETTINGS = {"epochs": 1, "min_steps": 100, "focus": 0, "average": 0}
REFERENCE_SETTINGS = {"device": "cpu", "precision": "float32"}
IMAGE_COUNT = 512
CLASS_COUNT = 10
PATTERN_SIZE = 4  # A class is a random square of this many blocks in each direction.
BLOCK_SIZE = 7
UNSCORED_STEP_COUNT = 8
SCORED_STEP_COUNT = 4
# Of the decrease from an untrained network's loss. Precision, dropout masks and batch shards each change it a little.
MAX_RELATIVE_LOSS_ERROR = 0.15


class DeviceCheck(NamedTuple):
    images_per_second: float
    loss: float
    cpu_loss: float  # Of the same steps, on the CPU in float32.

    @property
    def matches_cpu(self) -> bool:
        expected_decrease = math.log(CLASS_COUNT) - self.cpu_loss
        return abs(self.loss - self.cpu_loss) <= MAX_RELATIVE_LOSS_ERROR * expected_decrease


def load_checked_recipe() -> Recipe:
    """Return the recipe that `check_device` trains."""
    return load_preset(CHECKED_PRESET).changed(CHECKED_SETTINGS)


def check_device(recipe: Recipe, device: Device) -> DeviceCheck:
    """Train `recipe` briefly on generated images, on `device` and on the CPU in float32.

    Raises:
        DigitsError: If the backend fails, or the loss is not finite.
    """
    dataset = _generate_dataset()
    with device.activate():
        loop = create_standalone_loop(recipe, dataset, device)
        loss = _train_to_loss(loop)
        images_per_second = recipe.batch_size / measure_seconds_per_step(loop)
    cpu = choose_device(recipe.changed(REFERENCE_SETTINGS))
    if cpu == device:
        return DeviceCheck(images_per_second, loss, cpu_loss=loss)
    with cpu.activate():
        return DeviceCheck(images_per_second, loss, _train_to_loss(create_standalone_loop(recipe, dataset, cpu)))


def _train_to_loss(loop: TrainingLoop) -> float:
    """Return the loss after some updates, which therefore depends on the gradients and the optimizer too."""
    state = loop.create_state(0)
    loop.run_steps(state, max_steps=UNSCORED_STEP_COUNT)
    return loop.run_steps(state, max_steps=SCORED_STEP_COUNT).log_loss


def _generate_dataset() -> ImageDataset:
    """Return images that a network learns in a few steps: one coarse pattern for each class."""
    patterns = np.random.default_rng(0).integers(256, size=(CLASS_COUNT, PATTERN_SIZE, PATTERN_SIZE, 1), dtype=np.uint8)
    ids = np.arange(IMAGE_COUNT)
    labels = ids % CLASS_COUNT
    pixels = patterns[labels].repeat(BLOCK_SIZE, axis=1).repeat(BLOCK_SIZE, axis=2)
    return ImageDataset(pixels, ids, classes=tuple(map(str, range(CLASS_COUNT))), labels=labels)
