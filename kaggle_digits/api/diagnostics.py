"""Check what this machine and workspace support, without contacting Kaggle."""

from typing import NotRequired, TypedDict

from kaggle_digits import __version__
from kaggle_digits.backend.devices import choose_device, is_xla_available, list_devices
from kaggle_digits.backend.initialization import get_library_versions
from kaggle_digits.competition.kaggle_client import SIGN_IN_INSTRUCTIONS, list_credential_sources
from kaggle_digits.errors import DigitsError
from kaggle_digits.store.workspace import PRACTICE_COMPETITION, Workspace
from kaggle_digits.training.device_check import check_device, load_checked_recipe


class DeviceSummary(TypedDict):
    """What the `auto` settings resolve to."""

    kind: str
    name: str
    xla: bool
    precision: str
    backend: str
    gpu_count: int  # How many devices a run can use.


class LossCheck(TypedDict):
    """The loss after a few training steps."""

    loss: float
    cpu_loss: float  # Of the same steps, on the CPU in float32.
    matches: bool


class Diagnostics(TypedDict):
    """The result of `doctor`. If Keras cannot start, `device` and `xla` are None and the optional keys are absent."""

    version: str
    competition: str
    device: str | None
    xla: bool | None
    images_per_second: float | None  # In training the preset `fast` on one device. None if that fails.
    credentials: str | None  # Where the credentials were found.
    data: dict[str, int] | None  # The image counts of `train` and `test`.
    advice: list[str]
    training: NotRequired[DeviceSummary]
    xla_works: NotRequired[bool]
    versions: NotRequired[dict[str, str]]
    loss_check: NotRequired[LossCheck]  # Absent if training fails.


def collect_diagnostics(workspace: Workspace) -> Diagnostics:
    """Check the credentials, the backend and the data of `workspace`. Each problem becomes an entry of `advice`."""
    credential_sources = list_credential_sources()
    diagnostics = Diagnostics(
        version=__version__,
        competition=workspace.competition,
        device=None,
        xla=None,
        images_per_second=None,
        credentials=credential_sources[0] if credential_sources else None,
        data=None,
        advice=[],
    )
    if not credential_sources and workspace.competition != PRACTICE_COMPETITION:
        diagnostics["advice"].append(f"No Kaggle credentials. {SIGN_IN_INSTRUCTIONS}")
    try:
        _add_backend_diagnostics(diagnostics)
    except DigitsError as error:
        diagnostics["advice"].append(str(error))
    try:
        _add_data_diagnostics(diagnostics, workspace)
    except DigitsError as error:
        diagnostics["advice"].append(str(error))
    return diagnostics


def _add_backend_diagnostics(diagnostics: Diagnostics) -> None:
    recipe = load_checked_recipe()
    device = choose_device(recipe)
    diagnostics["device"] = device.kind
    diagnostics["xla"] = device.xla
    diagnostics["training"] = DeviceSummary(
        kind=device.kind,
        name=device.name,
        xla=device.xla,
        precision=device.precision,
        backend=device.backend,
        gpu_count=len(list_devices(device)),
    )
    diagnostics["xla_works"] = is_xla_available(device)
    diagnostics["versions"] = get_library_versions()

    check = check_device(recipe, device)
    diagnostics["images_per_second"] = round(check.images_per_second)
    diagnostics["loss_check"] = LossCheck(loss=check.loss, cpu_loss=check.cpu_loss, matches=check.matches_cpu)
    if not check.matches_cpu:
        diagnostics["advice"].append(
            f"Training on {device} gave a loss of {check.loss:.3f}, but the CPU in float32 gave {check.cpu_loss:.3f}. "
            "Use --set precision=float32, or --set device=cpu."
        )


def _add_data_diagnostics(diagnostics: Diagnostics, workspace: Workspace) -> None:
    if missing_tables := workspace.list_missing_tables():
        diagnostics["advice"].append(str(workspace.create_missing_data_error(" or ".join(missing_tables))))
    image_counts = {}
    for stem in ("train", "test"):
        if dataset := workspace.load_table(stem):
            image_counts[stem] = len(dataset)
    diagnostics["data"] = image_counts or None
