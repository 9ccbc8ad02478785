"""Choose the model for a run's probes, which must not have trained on the images that it is probed with."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from kaggle_digits.config.model_summary import summarize_model
from kaggle_digits.config.recipe import Recipe
from kaggle_digits.data.dataset import ImageDataset
from kaggle_digits.inference.prediction import get_preprocessor, predict_dataset
from kaggle_digits.store.run import MODEL_FILE, RECORD_FILE, Run
from kaggle_digits.store.schemas.member import MemberArrays

MAX_FULL_MODEL_MULTIPLY_ADDS = 1.5e8  # Per image. Above this, one member or part is probed instead.


@dataclass(frozen=True)
class ProbeModel:
    description: str  # A noun phrase for the report.
    source: Run | Path  # A full run, or the file of one member.
    validation_indices: np.ndarray  # The images that it did not train on.
    multiply_adds: float  # Per image.
    edge: str  # The recipe's `augment.edge`.

    def predict(self, pixels: np.ndarray) -> np.ndarray:
        """Return the class probabilities of `pixels`, which has shape (image_count, height, width, channels)."""
        if isinstance(self.source, Run):
            return predict_dataset(self.source, ImageDataset(pixels, np.arange(len(pixels))))

        from kaggle_digits.inference.predictor import predict_with_saved_model

        return predict_with_saved_model(self.source, pixels)


def choose_probe_model(run: Run, runs_directory: Path) -> ProbeModel | None:
    """Return the run's full model if it is eligible and cheap enough, and otherwise one of its networks or parts.

    Args:
        run: A trained run or an ensemble.
        runs_directory: Where the originals of an ensemble's parts may still be.

    Returns:
        None if every saved model trained on the validation images, or if none exists.
    """
    full_model = _get_full_model(run)
    if full_model and full_model.multiply_adds <= MAX_FULL_MODEL_MULTIPLY_ADDS:
        return full_model
    if run.recipe is None:
        return _choose_part_model(run, runs_directory) or full_model
    if len(run.record.members) > 1:
        return _get_first_network(run, run.recipe) or full_model
    return full_model


def _get_full_model(run: Run) -> ProbeModel | None:
    recipe = run.recipe
    if recipe is None:
        return _get_full_ensemble(run)
    # With folds, the full model has trained on every image.
    if recipe.folds > 1 or not (run.directory / MODEL_FILE).exists():
        return None
    multiply_adds = sum(_count_multiply_adds(run, recipe, member.architecture) for member in run.record.members)
    return ProbeModel("the model", run, run.arrays.validation_indices, multiply_adds, recipe.augment.edge)


def _get_full_ensemble(run: Run) -> ProbeModel | None:
    part_models = []
    for part in run.parts:
        part_model = _get_full_model(part)
        if part_model is None:
            return None
        part_models.append(part_model)
    multiply_adds = sum(model.multiply_adds for model in part_models)
    return ProbeModel("the whole ensemble", run, run.arrays.validation_indices, multiply_adds, part_models[0].edge)


def _choose_part_model(ensemble: Run, runs_directory: Path) -> ProbeModel | None:
    """Return a model of the highest-weighted part that has one, and that has the ensemble's preprocessor."""
    parts = sorted(zip(ensemble.record.parts, ensemble.parts, strict=True), key=lambda pair: -pair[0].weight)
    for part, copied_run in parts:
        if get_preprocessor(copied_run) != get_preprocessor(ensemble):
            continue
        # The copy lacks the models of its folds, so the original is used if it is unchanged.
        original_run = Run(runs_directory / part.run)
        has_original = (original_run.directory / RECORD_FILE).exists() and original_run.record == copied_run.record
        model = choose_probe_model(original_run if has_original else copied_run, runs_directory)
        if model:
            return replace(
                model,
                description=f"{model.description} in the ensemble's part {part.run}",
                validation_indices=np.intersect1d(model.validation_indices, ensemble.arrays.validation_indices),
            )
    return None


def _get_first_network(run: Run, recipe: Recipe) -> ProbeModel | None:
    last_snapshot = [member for member in run.record.members if member.network == 0][-1]
    model_path = run.directory / f"{last_snapshot.name}.keras"
    if not model_path.exists():
        return None
    network_count = recipe.folds * recipe.seeds
    return ProbeModel(
        description=f"the first of the {network_count} networks" if network_count > 1 else "the last snapshot",
        source=model_path,
        validation_indices=MemberArrays.read(model_path.with_suffix(".npz"), has_test_set=False).validation_indices,
        multiply_adds=_count_multiply_adds(run, recipe, architecture_index=0),
        edge=recipe.augment.edge,
    )


def _count_multiply_adds(run: Run, recipe: Recipe, architecture_index: int) -> float:
    architecture = recipe.get_architectures()[architecture_index]
    layers = summarize_model(architecture, run.record.shape, len(run.record.classes))
    return sum(layer.multiply_adds for layer in layers) * recipe.view_count
