"""The Recipe: one frozen, validated value that fully specifies a training.

The names, order and defaults of its fields decide the `requested` hash that runs store.
"""

import difflib
import json
import math
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BaseModel, Field, ValidationError, field_validator

from kaggle_digits.config.layers import FrozenModel, Layer
from kaggle_digits.errors import DigitsError

BUCKET_COUNT = 20  # Each image is in one of this many stratified buckets, which validation sets are made of.
TTA_CROP_OFFSETS = ((0, 1), (2, 1), (1, 0), (1, 2))  # The (top, left) of each crop from the image padded by one pixel.


class KeyDescription(NamedTuple):
    key: str
    value: Any  # As JSON represents it.
    meaning: str


class AugmentationConfig(FrozenModel):
    rotation: float = Field(default=0, ge=0, le=180, description="Largest rotation, in degrees")
    shear: float = Field(default=0, ge=0, le=1, description="Largest shear")
    zoom: float = Field(default=0, ge=0, lt=1, description="Largest change of scale, sampled for each axis")
    shift: float = Field(default=0, ge=0, description="Largest shift, in pixels")
    elastic: float = Field(default=0, ge=0, description="Standard deviation of a smooth distortion, in pixels")
    stroke: float = Field(
        default=0, ge=0, le=1, description="Largest thickening or thinning of strokes; 1 is one pixel on each side"
    )
    erase: float = Field(default=0, ge=0, le=1, description="Fraction of images in which a square is erased")
    flip: bool = Field(default=False, description="Mirror half of the images, left to right")
    brightness: float = Field(default=0, ge=0, lt=1, description="Largest change of brightness, as a fraction")
    contrast: float = Field(default=0, ge=0, lt=1, description="Largest change of contrast, as a fraction")
    edge: Literal["black", "nearest", "mirror"] = Field(
        default="black", description="What a warp reads outside the image: black, nearest or mirror"
    )
    calm: float = Field(
        default=0.1,
        ge=0,
        le=1,
        description="Last fraction of each cycle, in which augmentation has 0.4 of its strength",
    )


class Recipe(FrozenModel):
    network: tuple[Layer, ...] = Field(description="The layers; a dense layer with one unit per class follows them")
    variants: tuple[tuple[Layer, ...], ...] = Field(
        default=(), description="Other networks, which the seeds use in rotation; setting network clears them"
    )
    width: float = Field(default=1, gt=0, le=64, description="Multiplies every layer's filters and units")
    prepare: Literal["auto", "digits", "resize"] = Field(
        default="auto", description="digits, resize (photographs) or auto, which decides from the training images"
    )
    size: int = Field(
        default=0, ge=0, le=512, description="Height and width that images are resized to; 0 derives them from the data"
    )
    balance: bool = Field(default=False, description="Sample every class equally often, by repeating rare classes")
    augment: AugmentationConfig = AugmentationConfig()
    epochs: float = Field(
        default=1, gt=0, le=100_000, description="Passes over the data for each network; fractions allowed"
    )
    min_steps: int = Field(
        default=0, ge=0, description="Minimum number of steps, for small datasets; setting epochs clears it"
    )
    batch_size: int = Field(default=128, ge=2, le=8192, description="Images in a step")
    optimizer: Literal["muon", "adam", "adadelta"] = Field(
        default="muon", description="muon (with Adam for the other weights), adam or adadelta"
    )
    learning_rate: float = Field(default=0.01, gt=0, description="Peak rate of Adam or Adadelta")
    muon_rate: float = Field(default=0.05, gt=0, description="Muon's peak rate, for convolution kernels")
    momentum: float = Field(default=0.85, ge=0, lt=1, description="Momentum of Muon and Adam")
    second_momentum: float = Field(
        default=0.99, ge=0, lt=1, description="Decay rate of the second moment in Adam and Adadelta"
    )
    weight_decay: float = Field(default=0.03, ge=0, description="Shrinks kernels by this times their rate at each step")
    warmup: float = Field(default=0.05, ge=0, lt=1, description="Fraction of each cycle in which the rate rises")
    decay: bool = Field(default=True, description="The rate falls to zero; if not, it stays at its peak")
    patience: int = Field(
        default=0,
        ge=0,
        description="Above 0: stop after this many epochs without a lower loss on a tenth of the images",
    )
    label_smoothing: float = Field(
        default=0.1, ge=0, lt=1, description="Fraction of each target spread over all classes"
    )
    logit_scale: float = Field(default=1 / 6, gt=0, description="Multiplies the last layer's output")
    zero_start: bool = Field(default=True, description="The last layer starts at zero; if not, at random")
    focus: float = Field(
        default=0, ge=0, lt=1, description="After one epoch, the fraction of samples that is chosen by difficulty"
    )
    snapshots: int = Field(
        default=1, ge=1, le=100, description="Cycles of the rate; the end of each joins the ensemble"
    )
    restart_share: float = Field(
        default=0.4, gt=0, lt=1, description="Fraction of the steps taken by the cycles after the first"
    )
    restart_rate: float = Field(default=0.5, gt=0, le=1, description="Peak rate of those cycles, relative to the first")
    average: float = Field(
        default=0, ge=0, le=1, description="Last fraction of each cycle over which weights are averaged"
    )
    seeds: int = Field(default=1, ge=1, le=100, description="Networks trained from different seeds, for each fold")
    folds: int = Field(
        default=1, ge=1, le=BUCKET_COUNT, description="Above 1: stratified K-fold, instead of the holdout"
    )
    holdout: float = Field(
        default=0.05, description="Fraction of the images for validation, in steps of 0.05 (or 1 to 19 buckets)"
    )
    tta: bool = Field(
        default=False, description="Also predict from four one-pixel shifts or, with flip, the mirror image"
    )
    seed: int = Field(default=0, ge=0, lt=2**31, description="Seeds the weights, the order and the augmentation")
    pace: tuple[tuple[int, Annotated[float, Field(gt=0)]], ...] = Field(
        default=(), description="Written by --minutes: pairs of a call's index and the schedule's speed from then on"
    )
    device: Literal["auto", "cpu", "gpu"] = Field(
        default="auto", description="auto, cpu or gpu; auto uses a GPU if there is one"
    )
    xla: Literal["auto", "on", "off"] = Field(
        default="auto", description="auto, on or off; auto is on with a GPU or JAX"
    )
    precision: Literal["auto", "float32", "bfloat16", "float16"] = Field(
        default="auto", description="auto, float32, bfloat16 or float16; auto is the device's fastest"
    )

    @field_validator("xla", mode="before")
    @classmethod
    def _convert_boolean_xla(cls, value: object) -> object:
        if isinstance(value, bool):
            return "on" if value else "off"
        return value

    @field_validator("holdout")
    @classmethod
    def _normalize_holdout(cls, value: float) -> float:
        """Return a fraction or a number of buckets as a fraction."""
        bucket_count = value if value >= 1 else value * BUCKET_COUNT
        if not 0 <= bucket_count < BUCKET_COUNT or not math.isclose(bucket_count, round(bucket_count)):
            raise ValueError(f"must be 0, 0.05, 0.1 ... 0.95, or a number of buckets from 1 to {BUCKET_COUNT - 1}")
        return round(bucket_count) / BUCKET_COUNT

    def get_validation_buckets(self) -> list[list[int]]:
        """Return the buckets of each fold's validation set."""
        if self.folds > 1:
            return [list(range(fold_index, BUCKET_COUNT, self.folds)) for fold_index in range(self.folds)]
        return [list(range(round(self.holdout * BUCKET_COUNT)))]

    def get_architectures(self) -> list["Recipe"]:
        """Return a recipe without variants for each of `network` and `variants` that a seed uses."""
        networks = [self.network, *self.variants][: self.seeds]
        return [self.model_copy(update={"network": network, "variants": ()}) for network in networks]

    @property
    def view_count(self) -> int:
        """The number of versions of an image that a member predicts, with test-time augmentation."""
        if not self.tta:
            return 1
        if self.augment.flip:
            return 2
        return 1 + len(TTA_CROP_OFFSETS)

    def scale_width(self, count: int) -> int:
        """Return a layer's `count` of filters or units, multiplied by `width`."""
        return max(1, round(count * self.width))

    def count_steps(self, image_count: int) -> int:
        """Return the steps that one network takes on `image_count` training images."""
        return max(round(self.epochs * image_count / self.batch_size), self.min_steps, self.snapshots)

    def changed(self, settings: Mapping[str, Any]) -> "Recipe":
        """Return a copy with other values.

        Args:
            settings: New values by key, such as `epochs` or `augment.rotation`. Setting `epochs` resets `min_steps`
                and `pace`, and setting `network` resets `variants`, unless those are set too.

        Raises:
            DigitsError: If a key is unknown or a value is not valid.
        """
        values = self.model_dump()
        if "epochs" in settings:
            values |= {"min_steps": 0, "pace": ()}
        if "network" in settings:
            values["variants"] = ()
        known_keys = [description.key for description in self.describe_keys()]
        for key, value in settings.items():
            if key not in known_keys:
                close_keys = difflib.get_close_matches(key, known_keys, n=1)
                hint = f" Did you mean {close_keys[0]}?" if close_keys else ""
                raise DigitsError(f"A recipe has no key {key!r}.{hint} `kaggle-digits presets fast` lists the keys.")
            table_name, _, field_name = key.rpartition(".")
            table = values[table_name] if table_name else values
            table[field_name] = value
        return validate_config(Recipe, values, "The recipe")

    def to_toml(self) -> str:
        """Return the text of a recipe file, with the values that differ from the defaults."""
        values = self.model_dump(mode="json", exclude_defaults=True)
        layers = values.pop("network")
        augmentation_values = values.pop("augment", {})
        lines = [
            "network = [",
            *(f"    {_format_toml_value(layer)}," for layer in layers),
            "]",
            *_format_toml_assignments(values),
            "",
            "[augment]",
            *_format_toml_assignments(augmentation_values),
        ]
        return "\n".join(lines) + "\n"

    def describe_keys(self) -> Iterator[KeyDescription]:
        """Yield every key that `changed` accepts, with its value and meaning."""
        for prefix, config in (("", self), ("augment.", self.augment)):
            values = config.model_dump(mode="json")
            for field_name, field in type(config).model_fields.items():
                if field.description:
                    yield KeyDescription(prefix + field_name, values[field_name], field.description)


def validate_config[Model: BaseModel](model_class: type[Model], values: object, origin: str) -> Model:
    """Return `values` as an instance of `model_class`.

    Args:
        model_class: The pydantic model.
        values: The unvalidated input.
        origin: Names the input at the start of the error message.

    Raises:
        DigitsError: If validation fails. The message has each invalid key and its value.
    """
    try:
        return model_class.model_validate(values)
    except ValidationError as error:
        messages = []
        for details in error.errors():
            key = ".".join(map(str, details["loc"]))
            message = f"{key}: {details['msg'].removeprefix('Value error, ')}"
            if details["type"] != "missing":
                message += f", but got {details['input']!r}"
            messages.append(message)
        raise DigitsError(f"{origin} is not valid. {'; '.join(messages)}.") from None


def _format_toml_assignments(values: Mapping[str, Any]) -> list[str]:
    return [f"{key} = {_format_toml_value(value)}" for key, value in values.items()]


def _format_toml_value(value: object) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(_format_toml_assignments(value)) + " }"
    if isinstance(value, list):
        return "[" + ", ".join(map(_format_toml_value, value)) + "]"
    return json.dumps(value)
