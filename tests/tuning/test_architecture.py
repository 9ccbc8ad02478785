from hypothesis import given
from hypothesis import strategies as st

from kaggle_digits.config import model_summary
from kaggle_digits.config.loading import load_preset
from kaggle_digits.tuning.architecture import ArchitectureParams, apply_architecture_params

IMAGE_SHAPE = (28, 28, 1)


@given(
    st.sampled_from(load_preset("best").get_architectures()),
    st.fixed_dictionaries(
        {},
        optional={
            "depth": st.integers(2, 8),
            "stem": st.sampled_from(["none", "stride", "pool"]),
            "stem_kernel": st.integers(1, 9),
            "kernel": st.integers(1, 7),
            "pooling": st.sampled_from(["none", "stride", "pool"]),
            "norm": st.booleans(),
            "residual": st.integers(0, 3),
            "dropout": st.sampled_from([0, 0.5]),
        },
    ),
)
def test_an_edited_network_is_valid_and_has_the_requested_params(base_recipe, params):
    recipe = apply_architecture_params(base_recipe, params, IMAGE_SHAPE)
    assert model_summary.summarize_model(recipe, IMAGE_SHAPE, 10)

    expected_params = dict(params)
    if params.get("pooling") == ArchitectureParams.from_network(base_recipe.network).pooling:
        # The base recipe's own value edits no layer, so it is lost if `depth` removes the layer that downsamples.
        depth_params = {key: value for key, value in params.items() if key == "depth"}
        truncated_network = apply_architecture_params(base_recipe, depth_params, IMAGE_SHAPE).network
        expected_params["pooling"] = ArchitectureParams.from_network(truncated_network).pooling
    assert expected_params.items() <= dict(ArchitectureParams.from_network(recipe.network)).items()
