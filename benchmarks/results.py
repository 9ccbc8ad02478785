"""The schema of the `results.json` that `benchmarks.run` writes, and of docs/benchmark-results.json."""

from typing import NotRequired, TypedDict

RELEASE_SUFFIX = "@release"  # After the name of a preset that an earlier release trained.


class Measurement(TypedDict):
    """One training of a preset or a peer."""

    accuracy: float | None  # On the test labels. None without labels, or for a peer that ran only some of its epochs.
    train_seconds: float
    command_seconds: float
    megabytes: float

    # Only for a peer:
    timed_epochs: NotRequired[int]

    # Only for a preset:
    gflops: NotRequired[float]
    matmul_gflops: NotRequired[float]
    validation_accuracy: NotRequired[float | None]
    device: NotRequired[dict[str, str | bool]]
    versions: NotRequired[dict[str, str]]


class BenchmarkResults(TypedDict):
    processor: str
    labels: int  # The number of test labels that each accuracy is computed on.
    runs: dict[str, list[Measurement]]  # One measurement for each seed, by the name of the preset or peer.
