"""Run the probes: measure a model's predictions on perturbed validation images."""

from dataclasses import dataclass

import numpy as np

from kaggle_digits.data.dataset import ImageDataset
from kaggle_digits.evaluation.model_selection import ProbeModel
from kaggle_digits.evaluation.perturbations import CURVES, SWEEPS

MULTIPLY_ADD_BUDGET = 2e11  # For one run's probes: about three seconds on two cores.
MULTIPLY_ADDS_PER_PIXEL = 400  # The equivalent cost of perturbing one pixel value on the host.
MAX_PERTURBED_BYTES = 2**28
MIN_IMAGE_COUNT = 60  # For each point of a curve.
MAX_IMAGE_COUNT = 1000

BatchKey = tuple[str, float | None]  # A probe's name and level. A sweep has all of its levels in one batch.
UNPERTURBED_KEY: BatchKey = ("unperturbed", None)


@dataclass(frozen=True)
class ProbeResult:
    levels: list[float]
    example_pixels: np.ndarray  # The example image at each level.


@dataclass(frozen=True)
class CurveResult(ProbeResult):
    correct_counts: np.ndarray  # One for each level.


@dataclass(frozen=True)
class SweepResult(ProbeResult):
    probabilities: np.ndarray  # Of the example image: shape (level_count, class_count).


@dataclass(frozen=True)
class RobustnessResult:
    image_count: int  # For each point of a curve.
    unperturbed_correct_count: int
    curves: dict[str, CurveResult]  # By the keys of CURVES.
    sweeps: dict[str, SweepResult]  # By the keys of SWEEPS.


def measure_robustness(
    model: ProbeModel, dataset: ImageDataset, example_index: int, budget_fraction: float = 1
) -> RobustnessResult:
    """Run every probe, with a single call of the model.

    Args:
        model: The model, whose validation images are sampled.
        dataset: The run's labelled training dataset, preprocessed.
        example_index: The index in `dataset` of the image that the sweeps use and the figures show.
        budget_fraction: The fraction of MULTIPLY_ADD_BUDGET to use, which sets the size of the sample.
    """
    assert dataset.labels is not None
    sample_size = _choose_sample_size(model, dataset, budget_fraction)
    sample_indices = np.random.default_rng(0).permutation(model.validation_indices)[:sample_size]
    pixels = dataset.pixels[sample_indices]
    labels = dataset.labels[sample_indices]

    levels = {}
    example_pixels = {}
    for name, perturbation in (CURVES | SWEEPS).items():
        levels[name] = perturbation.get_levels(image_width=dataset.shape[1])
        example_pixels[name] = np.concatenate(
            [perturbation.apply(dataset.pixels[[example_index]], level, model.edge) for level in levels[name]]
        )

    batches: dict[BatchKey, np.ndarray] = {(name, None): example_pixels[name] for name in SWEEPS}
    batches[UNPERTURBED_KEY] = pixels
    for name, perturbation in CURVES.items():
        for level in levels[name]:
            if level != perturbation.identity_level:
                batches[name, level] = perturbation.apply(pixels, level, model.edge)
    probabilities = _predict_batches(model, batches)

    def count_correct(key: BatchKey) -> int:
        # An identity level has no batch of its own.
        batch_probabilities = probabilities.get(key, probabilities[UNPERTURBED_KEY])
        return int((batch_probabilities.argmax(axis=1) == labels).sum())

    curves = {}
    for name in CURVES:
        correct_counts = np.array([count_correct((name, level)) for level in levels[name]])
        curves[name] = CurveResult(levels[name], example_pixels[name], correct_counts)
    sweeps = {name: SweepResult(levels[name], example_pixels[name], probabilities[name, None]) for name in SWEEPS}
    return RobustnessResult(len(sample_indices), count_correct(UNPERTURBED_KEY), curves, sweeps)


def _choose_sample_size(model: ProbeModel, dataset: ImageDataset, budget_fraction: float) -> int:
    """Return the number of images that the compute budget and the memory limit allow."""
    image_bytes = dataset.pixels[0].size
    level_count = sum(len(perturbation.levels) for perturbation in CURVES.values())
    image_cost = model.multiply_adds + MULTIPLY_ADDS_PER_PIXEL * image_bytes
    budget_limit = budget_fraction * MULTIPLY_ADD_BUDGET / level_count / image_cost
    memory_limit = 1 + MAX_PERTURBED_BYTES / level_count / image_bytes
    return int(min(np.clip(budget_limit, MIN_IMAGE_COUNT, MAX_IMAGE_COUNT), memory_limit))


def _predict_batches(model: ProbeModel, batches: dict[BatchKey, np.ndarray]) -> dict[BatchKey, np.ndarray]:
    """Predict all batches at once, since each call loads and compiles the model."""
    probabilities = model.predict(np.concatenate(list(batches.values())))
    end_indices = np.cumsum([len(batch) for batch in batches.values()])
    return dict(zip(batches, np.split(probabilities, end_indices[:-1]), strict=True))
