import numpy as np
import pytest

from kaggle_digits.backend import lazy_modules
from kaggle_digits.config.loading import load_preset
from kaggle_digits.training.hyperparameters import Hyperparameters
from kaggle_digits.training.optimizers import Optimizer


@pytest.mark.parametrize(
    ("preset", "keras_class_name", "learning_rate"),
    [("classic-minimal", "Adadelta", 1.0), ("classic-mlp", "Adam", 0.001)],
)
def test_the_classic_optimizers_match_keras(preset, keras_class_name, learning_rate):
    keras = lazy_modules.keras
    keras_variable = keras.Variable(np.zeros((3, 2), np.float32))
    keras_optimizer = getattr(keras.optimizers, keras_class_name)(learning_rate)
    recipe = load_preset(preset)
    hyperparameters = Hyperparameters.from_recipe(recipe, class_count=10)
    optimizer = Optimizer(recipe, [(3, 2), (1,)])
    weights = [np.zeros((3, 2), np.float32), np.zeros(1, np.float32)]
    optimizer_state = optimizer.create_state()

    for gradient in np.random.default_rng(0).normal(0, 1e-3, (5, 3, 2)).astype(np.float32):
        keras_optimizer.apply([keras.ops.convert_to_tensor(gradient)], [keras_variable])
        gradients = [gradient * recipe.batch_size, gradient[0, :1]]
        weights, optimizer_state = optimizer.apply_gradients(weights, optimizer_state, gradients, 1, hyperparameters)
    assert np.allclose(weights[0], keras_variable.numpy(), rtol=0.02, atol=1e-5)
