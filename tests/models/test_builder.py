import numpy as np
import pytest

from kaggle_digits.backend import lazy_modules
from kaggle_digits.config.loading import list_preset_names, load_preset
from kaggle_digits.config.model_summary import summarize_model
from kaggle_digits.config.recipe import AugmentationConfig, Recipe
from kaggle_digits.models.builder import build_network
from kaggle_digits.models.inference_model import build_member_model

TUTORIAL_PARAMETER_COUNTS = {
    "classic-folders": 812_298,
    "classic-folders-tuned": 1_640_522,
    "classic-minimal": 27_320,
    "classic-batchnorm": 15_850,
    "classic-mlp": 472_410,
    "classic-cnn": 34_074,
    "classic-photos": 1_154_595,
    "classic-photos-deep": 925_475,
}


@pytest.mark.parametrize("preset", sorted({*list_preset_names(), *TUTORIAL_PARAMETER_COUNTS}))
def test_a_preset_builds_the_network_that_its_summary_describes(preset):
    image_shape, class_count = ((128, 128, 3), 3) if "photos" in preset else ((28, 28, 1), 10)
    for recipe in load_preset(preset).get_architectures():
        network = build_network(recipe, image_shape, class_count)
        summaries = summarize_model(recipe, image_shape, class_count)
        assert network.output_shape == (None, class_count)
        assert network.count_params() == sum(summary.parameter_count for summary in summaries)
        if preset in TUTORIAL_PARAMETER_COUNTS:
            assert network.count_params() == TUTORIAL_PARAMETER_COUNTS[preset]


def test_a_saved_model_with_flip_tta_is_invariant_to_mirroring(tmp_path):
    rng = np.random.default_rng(0)
    recipe = Recipe(network=(), tta=True, augment=AugmentationConfig(flip=True))
    network = build_network(recipe, (4, 4, 3), 3)
    network.set_weights([rng.normal(size=weight.shape) for weight in network.weights])
    build_member_model(network, recipe).save(tmp_path / "model.keras")

    model = lazy_modules.keras.saving.load_model(tmp_path / "model.keras")
    pixels = rng.uniform(0, 255, (2, 4, 4, 3))
    assert np.allclose(model(pixels), model(pixels[:, :, ::-1]), atol=1e-6)
    assert not np.allclose(network(pixels), network(pixels[:, :, ::-1]), atol=1e-3)
