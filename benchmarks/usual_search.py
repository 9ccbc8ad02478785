"""The baseline study, as in Optuna's Keras example: build a model, `fit` it and score it, with no pruning.

    python -m benchmarks.usual_search WORKSPACE TRIALS

It uses the search space, the split and the epochs of studies/throughput.toml, and prints JSON.
"""

import json
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import optuna

from kaggle_digits.config.layers import Conv, Dropout, Layer, Residual
from kaggle_digits.config.recipe import Recipe
from kaggle_digits.store.workspace import Workspace
from kaggle_digits.tuning.objective import Objective, compute_calibrated_losses
from kaggle_digits.tuning.study_config import load_study_config

STUDY_PATH = Path(__file__).parent / "studies" / "throughput.toml"
IMAGE_SIZE = 28
CLASS_COUNT = 10
BATCH_NORM_MOMENTUM = 0.9  # Keras's 0.99 would leave stale statistics after a short trial, which would be unfair.
PREDICTION_BATCH_SIZE = 256


def apply_layers(specs: Sequence[Layer], features: Any, recipe: Recipe) -> Any:
    """Apply the Keras equivalent of each layer of `specs` to the symbolic tensor `features`."""
    from keras import layers

    for spec in specs:
        match spec:
            case Conv():
                filter_count = recipe.scale_width(spec.filters)
                features = layers.Conv2D(filter_count, spec.size, spec.stride, spec.padding, use_bias=False)(features)
                if spec.pool > 1:
                    features = layers.MaxPooling2D(spec.pool)(features)
                features = layers.BatchNormalization(momentum=BATCH_NORM_MOMENTUM, scale=False)(features)
                features = layers.ReLU()(features)
            case Dropout():
                features = layers.Dropout(spec.rate)(features)
            case Residual():
                features = features + apply_layers(spec.layers, features, recipe)
            case _:
                raise ValueError(f"The baseline supports conv, dropout and residual layers, but got {spec.type}.")
    return features


def build_model(recipe: Recipe) -> Any:
    """Return the compiled Keras model of `recipe`, with its augmentation as layers."""
    import keras
    from keras import layers

    shift_fraction = recipe.augment.shift / IMAGE_SIZE
    pixels = keras.Input((IMAGE_SIZE, IMAGE_SIZE, 1))
    features = layers.Rescaling(1 / 255)(pixels)
    features = layers.RandomRotation(recipe.augment.rotation / 360, fill_mode="constant")(features)
    features = layers.RandomTranslation(shift_fraction, shift_fraction, fill_mode="constant")(features)
    features = layers.Flatten()(apply_layers(recipe.network, features, recipe))
    model = keras.Model(pixels, layers.Dense(CLASS_COUNT, activation="softmax")(features))
    model.compile(keras.optimizers.Adam(recipe.learning_rate), "sparse_categorical_crossentropy")
    return model


def run_trial(recipe: Recipe, pixels: np.ndarray, objective: Objective) -> tuple[float, dict[str, float]]:
    """Return the validation log-loss of `recipe`, and the seconds of each phase. Compiling includes the first batch."""
    import keras

    train_indices, validation_indices = objective.get_split_indices()
    keras.backend.clear_session()
    start_time = time.perf_counter()
    batch_end_times = []
    timing_callback = keras.callbacks.LambdaCallback(
        on_train_batch_end=lambda batch, logs: batch_end_times.append(time.perf_counter())
    )
    model = build_model(recipe)
    model.fit(
        pixels[train_indices],
        objective.labels[train_indices],
        batch_size=recipe.batch_size,
        epochs=round(recipe.epochs),
        callbacks=[timing_callback],
        verbose=0,
    )
    train_end_time = time.perf_counter()
    probabilities = model.predict(pixels[validation_indices], batch_size=PREDICTION_BATCH_SIZE, verbose=0)
    loss = float(compute_calibrated_losses(probabilities, objective.labels[validation_indices]).mean())
    seconds_by_phase = {
        "compile": batch_end_times[0] - start_time,
        "train": train_end_time - batch_end_times[0],
        "validate": time.perf_counter() - train_end_time,
    }
    return loss, seconds_by_phase


def main() -> None:
    workspace_directory = Path(sys.argv[1])
    trial_count = int(sys.argv[2])
    dataset = Workspace(workspace_directory).load_table("train")
    if dataset is None:
        sys.exit(f"There is no data/train.csv in {workspace_directory}.")
    objective = Objective(load_study_config(STUDY_PATH, workspace_directory), dataset)
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=0))
    study.enqueue_trial(objective.space.get_base_params())
    trial_phase_seconds = []
    for _ in range(trial_count):
        trial = study.ask(objective.space.distributions)
        loss, seconds_by_phase = run_trial(objective.create_trial_recipe(trial.params, 0), dataset.pixels, objective)
        study.tell(trial, loss)
        trial_phase_seconds.append(seconds_by_phase)
    print(json.dumps({"best": study.best_value, "seconds": trial_phase_seconds}))


if __name__ == "__main__":
    main()
