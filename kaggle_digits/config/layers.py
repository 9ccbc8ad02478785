"""The specifications of the layers in a recipe's network.

The names, order and defaults of their fields decide the `requested` hash that runs store.
"""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field


class FrozenModel(BaseModel):
    """An immutable, hashable configuration that rejects unknown keys and numbers that are not finite."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Conv(FrozenModel):
    """A convolution, then an optional max-pool, batch normalization and ReLU."""

    type: Literal["conv"]
    filters: int = Field(ge=1, le=4096)
    size: int = Field(default=3, ge=1, le=31)
    stride: int = Field(default=1, ge=1)
    padding: Literal["valid", "same"] = "valid"
    pool: int = Field(default=1, ge=1)
    norm: bool = True
    relu: bool = True


class Pool(FrozenModel):
    """A max-pool."""

    type: Literal["pool"]
    size: int = Field(default=2, ge=1)
    stride: int = Field(default=0, ge=0)  # 0 means a stride equal to `size`.


class GlobalPool(FrozenModel):
    """The mean or the maximum of each channel over the whole image."""

    type: Literal["global_pool"]
    kind: Literal["mean", "max"] = "mean"


class Norm(FrozenModel):
    """Batch normalization with a learned scale, then an optional ReLU."""

    type: Literal["norm"]
    relu: bool = False


class Dense(FrozenModel):
    """A dense layer on the flattened input, then ReLU."""

    type: Literal["dense"]
    units: int = Field(ge=1, le=16384)


class Dropout(FrozenModel):
    type: Literal["dropout"]
    rate: float = Field(ge=0, lt=1)


class Residual(FrozenModel):
    """Layers whose output is added to their input."""

    type: Literal["residual"]
    layers: tuple["Layer", ...] = Field(min_length=1)


Layer = Annotated[Conv | Pool | GlobalPool | Norm | Dense | Dropout | Residual, Field(discriminator="type")]
