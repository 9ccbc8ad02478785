"""Train with xla=on in each precision, and print facts about the HLO program. KERAS_BACKEND chooses the backend."""

import json
import re
from dataclasses import replace

import numpy as np

from kaggle_digits.backend.devices import choose_device
from kaggle_digits.backend.initialization import get_backend_name
from kaggle_digits.backend.operations import count_compilations
from kaggle_digits.competition.practice.local_competition import get_bundled_digits_path
from kaggle_digits.config.loading import load_preset
from kaggle_digits.data import augmentation
from kaggle_digits.data.io.file_source import FileSource
from kaggle_digits.data.readers.pixel_csv import read_pixel_csv
from kaggle_digits.training.loop import TrainingLoop
from kaggle_digits.training.train_step import CompiledTrainStep, StepInputs, copy_to_device

SETTINGS = {
    "network": [
        {"type": "conv", "filters": 8, "size": 5, "stride": 2, "pool": 2},
        {"type": "residual", "layers": [{"type": "conv", "filters": 8, "padding": "same"}]},
        {"type": "dropout", "rate": 0.1},
    ],
    "xla": "on",
    "device": "cpu",
    "epochs": 0.5,
    "batch_size": 16,
    "augment.elastic": 0.5,
    "augment.stroke": 0.3,
    "augment.erase": 0.2,
}
HLO_DTYPES = {"float32": "f32", "float16": "f16", "bfloat16": "bf16"}
# A GPU's program, which loops over many steps, compiles for a CPU too.
DEVICE_KINDS = {"float32": "cpu", "float16": "gpu", "bfloat16": "gpu"}
MIN_CONVOLUTION_COUNT = 5  # Two forward and three backward.
# The warp, the max-pool's gradient, and Muon's normalization and iteration.
REQUIRED_OPERATIONS = (" gather(", " select-and-scatter(", " rsqrt(", " dot(")


def get_hlo_text(train_step, recipe, train_state):
    step_inputs = StepInputs(
        relative_rate=np.ones(1, np.float32),
        statistics_weight=np.ones(1, np.float32),
        image_indices=np.zeros((1, recipe.batch_size), np.int32),
        augmentation_parameters=augmentation.sample_parameters(
            recipe.augment, np.ones(1), recipe.batch_size, np.random.default_rng(0)
        ),
    )
    arguments = train_step.create_arguments(recipe, train_state, step_inputs)
    if get_backend_name() == "jax":
        return train_step.compiled_function.lower(*arguments).as_text("hlo")
    return train_step.compiled_function.experimental_get_compiler_ir(*arguments)(stage="hlo")


def probe_precision(dataset, precision):
    recipe = load_preset("fast").changed(SETTINGS | {"precision": precision})
    device = replace(choose_device(recipe), kind=DEVICE_KINDS[precision])
    train_step = CompiledTrainStep(recipe, copy_to_device(dataset.pixels, dataset.labels), 10, device)
    loop = TrainingLoop(train_step, recipe, dataset, np.arange(len(dataset)))
    state = loop.create_state(0)
    losses = [loop.run_steps(state, max_steps=max_steps).log_loss for max_steps in (3, 64, 64, 20)]
    compilation_count = count_compilations(train_step.compiled_function)

    hlo = get_hlo_text(train_step, recipe, state.train_state)
    convolution_dtypes = re.findall(r"= (\w+)\[.*? convolution\(", hlo)
    has_required_operations = all(operation in hlo for operation in REQUIRED_OPERATIONS)
    return {
        "module_count": hlo.count("HloModule"),
        "compilation_count": compilation_count,
        "uses_precision": set(convolution_dtypes) == {HLO_DTYPES[precision]},
        "has_whole_step": len(convolution_dtypes) >= MIN_CONVOLUTION_COUNT and has_required_operations,
        "reduces_loss": losses[-1] < 0.6 * losses[0],
    }


if __name__ == "__main__":
    digits = read_pixel_csv(FileSource(get_bundled_digits_path()))
    print(json.dumps({precision: probe_precision(digits, precision) for precision in HLO_DTYPES}))
