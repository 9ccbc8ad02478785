"""Resolve a recipe's `device`, `xla` and `precision` on this machine."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from kaggle_digits.backend.compilation_cache import CPU_INFO_PATH
from kaggle_digits.backend.initialization import get_backend_name, suppress_native_stderr
from kaggle_digits.backend.lazy_modules import jax, keras, ops, tf
from kaggle_digits.backend.operations import compile_function
from kaggle_digits.config.recipe import Recipe
from kaggle_digits.errors import DigitsError
from kaggle_digits.store.schemas.run import DeviceRecord

CPU_CORE_COUNT = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
MIN_SHARD_SIZE = 16  # Batch normalization takes its statistics from one shard.
MIN_BFLOAT16_CAPABILITY = 8
MIN_FLOAT16_CAPABILITY = 7
MAX_ERROR_DETAIL_LENGTH = 400


class GpuInfo(NamedTuple):
    name: str
    compute_capability: float


@dataclass(frozen=True)
class Device:
    """Where and how a run computes, with every `auto` setting resolved."""

    kind: str  # `cpu` or `gpu`.
    name: str
    xla: bool
    precision: str
    backend: str = field(default_factory=get_backend_name)
    # XLA's CPU convolutions are slow, but it runs the augmentation four times as fast, so `auto` uses it for that.
    xla_augmentation: bool = field(default=False, compare=False)
    # Whether each operation runs on one core, while shards of a batch run in parallel.
    uses_single_threaded_ops: bool = field(default=False, compare=False)
    index: int = field(default=0, compare=False)  # Among the backend's devices of this kind.
    gpu_count: int = 1  # How many devices the run uses.

    def __str__(self) -> str:
        names = self.name if self.gpu_count == 1 else f"{self.gpu_count} x {self.name}"
        return f"{names}, {self.precision}, XLA {'on' if self.xla else 'off'}"

    @classmethod
    def from_record(cls, record: DeviceRecord) -> "Device":
        return cls(record.kind, record.name, record.xla, record.precision, record.backend, gpu_count=record.gpu_count)

    def to_record(self) -> DeviceRecord:
        return DeviceRecord(
            kind=self.kind,
            name=self.name,
            xla=self.xla,
            xla_augmentation=self.xla_augmentation,
            precision=self.precision,
            backend=self.backend,
            gpu_count=self.gpu_count,
        )

    def count_shards(self, batch_size: int) -> int:
        """Return into how many parts a batch is split. Small operations use several cores badly, and shards well."""
        if self.kind != "cpu" or self.xla:
            return 1
        return max(1, min(CPU_CORE_COUNT, batch_size // MIN_SHARD_SIZE))

    @contextmanager
    def activate(self) -> Iterator[None]:
        """Compute on this device, and turn the backend's runtime errors into a `DigitsError`."""
        runtime_error_type = jax.errors.JaxRuntimeError if self.backend == "jax" else tf.errors.OpError
        try:
            with keras.device(f"{self.kind}:{self.index}"):
                yield
        except runtime_error_type as error:
            detail = " ".join(str(error).split())[-MAX_ERROR_DETAIL_LENGTH:]
            raise DigitsError(
                f"{self.backend} failed on {self.name} ({self.precision}, XLA {'on' if self.xla else 'off'}): "
                f"{detail}\nTry a smaller batch_size or width, --set precision=float32, or --set device=cpu."
            ) from None


def list_gpus() -> list[GpuInfo]:
    """Return the GPUs that are visible to the backend, in the order of their indices."""
    if get_backend_name() == "jax":
        return [
            GpuInfo(jax_device.device_kind, float(getattr(jax_device, "compute_capability", 0)))
            for jax_device in jax.devices()
            if jax_device.platform == "gpu"
        ]
    return [
        GpuInfo(details.get("device_name", "GPU"), float(details.get("compute_capability", [0])[0]))
        for details in map(tf.config.experimental.get_device_details, tf.config.get_visible_devices("GPU"))
    ]


def find_first_gpu() -> GpuInfo | None:
    """Return the first GPU that the backend detects, if any."""
    return next(iter(list_gpus()), None)


def list_devices(first_device: Device) -> list[Device]:
    """Return the devices that can share a run, starting with `first_device`, a result of `choose_device`.

    A GPU of an older generation than the first is left out, unless it has bfloat16: it would hold up the run. There is
    one CPU, unless the backend was configured with several logical ones.
    """
    with suppress_native_stderr():
        if first_device.kind == "cpu":
            cpus = jax.devices("cpu") if first_device.backend == "jax" else tf.config.list_logical_devices("CPU")
            return [replace(first_device, index=index) for index in range(len(cpus))]
        gpus = list_gpus()
    min_capability = min(int(gpus[0].compute_capability), MIN_BFLOAT16_CAPABILITY)
    return [
        replace(first_device, name=gpu.name, index=index)
        for index, gpu in enumerate(gpus)
        if gpu.compute_capability >= min_capability
    ]


def choose_device(recipe: Recipe) -> Device:
    """Resolve `recipe.device`, `recipe.xla` and `recipe.precision` by fixed rules.

    Raises:
        DigitsError: If the backend cannot start, or this machine cannot meet an explicit setting.
    """
    backend_name = get_backend_name()
    with suppress_native_stderr():
        gpu = find_first_gpu()
    if recipe.device == "cpu":
        gpu = None
    if recipe.device == "gpu" and gpu is None:
        raise DigitsError(
            f"device=gpu was requested, but {backend_name} detects no GPU. "
            "Check that nvidia-smi works and run `make setup` again, or use --set device=cpu."
        )
    if recipe.xla == "off" and backend_name == "jax":
        raise DigitsError("JAX always compiles with XLA. For xla=off, use KERAS_BACKEND=tensorflow.")

    xla_by_default = gpu is not None or backend_name == "jax"
    xla = xla_by_default if recipe.xla == "auto" else recipe.xla == "on"
    precision = _get_fastest_precision(gpu, xla) if recipe.precision == "auto" else recipe.precision
    xla_augmentation = recipe.xla != "off"
    if gpu is not None:
        return Device("gpu", gpu.name, xla, precision, xla_augmentation=xla_augmentation)
    device = Device("cpu", f"{CPU_CORE_COUNT} CPU cores", xla, precision, xla_augmentation=xla_augmentation)
    if not xla and device.count_shards(recipe.batch_size) == CPU_CORE_COUNT:
        _configure_single_threaded_ops()
        return replace(device, uses_single_threaded_ops=True)
    return device


def is_xla_available(device: Device) -> bool:
    """Return whether a small XLA program compiles and gives the right result on `device`."""
    try:
        with suppress_native_stderr(), device.activate():
            sum_exponentials = compile_function(lambda values: ops.sum(ops.exp(values)), xla=True)
            return float(sum_exponentials(ops.zeros(2))) == 2
    except DigitsError:
        return False


def _get_fastest_precision(gpu: GpuInfo | None, xla: bool) -> str:
    if gpu is None:
        uses_onednn = not xla and os.environ.get("TF_ENABLE_ONEDNN_OPTS") != "0"
        has_bfloat16_instructions = CPU_INFO_PATH.exists() and "avx512_bf16" in CPU_INFO_PATH.read_text()
        return "bfloat16" if uses_onednn and has_bfloat16_instructions else "float32"
    if gpu.compute_capability >= MIN_BFLOAT16_CAPABILITY:
        return "bfloat16"
    if gpu.compute_capability >= MIN_FLOAT16_CAPABILITY:
        return "float16"
    return "float32"


def _configure_single_threaded_ops() -> None:
    with suppress(RuntimeError):  # Once TensorFlow has run an operation, it keeps its thread pools.
        tf.config.threading.set_intra_op_parallelism_threads(1)
        tf.config.threading.set_inter_op_parallelism_threads(CPU_CORE_COUNT)
