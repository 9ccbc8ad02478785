"""The recipe's values that a compiled train step takes as arguments, so that changing one compiles nothing."""

from typing import NamedTuple

import numpy as np

from kaggle_digits.backend.lazy_modules import Tensor
from kaggle_digits.config.recipe import Recipe


class Hyperparameters(NamedTuple):
    """Float32 scalars. The complements are computed on the host, in float64."""

    learning_rate: Tensor
    muon_rate: Tensor
    weight_decay: Tensor
    momentum: Tensor
    one_minus_momentum: Tensor
    second_momentum: Tensor
    one_minus_second_momentum: Tensor
    logit_scale: Tensor
    one_minus_smoothing: Tensor
    smoothing_per_class: Tensor

    @classmethod
    def from_recipe(cls, recipe: Recipe, class_count: int) -> "Hyperparameters":
        return cls(
            learning_rate=np.float32(recipe.learning_rate),
            muon_rate=np.float32(recipe.muon_rate),
            weight_decay=np.float32(recipe.weight_decay),
            momentum=np.float32(recipe.momentum),
            one_minus_momentum=np.float32(1 - recipe.momentum),
            second_momentum=np.float32(recipe.second_momentum),
            one_minus_second_momentum=np.float32(1 - recipe.second_momentum),
            logit_scale=np.float32(recipe.logit_scale),
            one_minus_smoothing=np.float32(1 - recipe.label_smoothing),
            smoothing_per_class=np.float32(recipe.label_smoothing / class_count),
        )
