"""Turn the results of `benchmarks.run` into a table, and a figure of errors against seconds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, median

from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, ScalarFormatter

from benchmarks.markdown import format_table
from benchmarks.results import RELEASE_SUFFIX, BenchmarkResults, Measurement

DEOTTE_NETWORK_COUNT = 15
DEOTTE_EPOCH_COUNT = 45
PEER_TITLES = {
    "keras-example": "Keras example",
    "speedrun": "PyTorch speedrun",
    "deotte": "One Deotte network",
    "deotte-15": "Deotte's 15 networks",
}
# For the peers that are not trained to the end. docs/benchmarks.md gives the sources.
QUOTED_ACCURACIES = {"deotte": 0.9959, "deotte-15": 0.99757}
PRESET_COLOR = "tab:blue"
PEER_COLOR = "dimgray"


@dataclass(frozen=True)
class Summary:
    """The measurements of one preset or peer: the mean of its accuracies, and the median of the others."""

    accuracy: float | None  # None without test labels.
    is_accuracy_quoted: bool
    train_seconds: float
    command_seconds: float
    run_description: str
    megabytes: float | None = None
    gflops: float | None = None
    matmul_gflops: float | None = None


def summarize_measurements(name: str, measurements: Sequence[Measurement]) -> Summary:
    """Combine the `measurements` of the preset or peer `name` over its seeds."""
    accuracies = [measurement["accuracy"] for measurement in measurements if measurement["accuracy"] is not None]
    accuracy = fmean(accuracies) if accuracies else QUOTED_ACCURACIES.get(name)
    run_description = str(len(measurements))
    if name == "deotte" and measurements[0]["timed_epochs"] < DEOTTE_EPOCH_COUNT:
        run_description += f", scaled from {measurements[0]['timed_epochs']} of {DEOTTE_EPOCH_COUNT} epochs"
    is_preset = name not in PEER_TITLES
    return Summary(
        accuracy=accuracy,
        is_accuracy_quoted=not accuracies and accuracy is not None,
        train_seconds=median(measurement["train_seconds"] for measurement in measurements),
        command_seconds=median(measurement["command_seconds"] for measurement in measurements),
        run_description=run_description,
        megabytes=median(measurement["megabytes"] for measurement in measurements),
        gflops=median(measurement["gflops"] for measurement in measurements) if is_preset else None,
        matmul_gflops=median(measurement["matmul_gflops"] for measurement in measurements) if is_preset else None,
    )


def summarize_results(results: BenchmarkResults) -> dict[str, Summary]:
    """Return a summary for each preset and peer, and one extrapolated for Deotte's ensemble, slowest last."""
    summaries = {name: summarize_measurements(name, measurements) for name, measurements in results["runs"].items()}
    if "deotte" in summaries:
        summaries["deotte-15"] = Summary(
            accuracy=QUOTED_ACCURACIES["deotte-15"],
            is_accuracy_quoted=True,
            train_seconds=DEOTTE_NETWORK_COUNT * summaries["deotte"].train_seconds,
            command_seconds=DEOTTE_NETWORK_COUNT * summaries["deotte"].command_seconds,
            run_description=f"{DEOTTE_NETWORK_COUNT} times one",
        )
    return dict(sorted(summaries.items(), key=lambda item: item[1].train_seconds))


def format_title(name: str) -> str:
    if name.endswith(RELEASE_SUFFIX):
        return f"`{name.removesuffix(RELEASE_SUFFIX)}` of the earlier release"
    return PEER_TITLES.get(name, f"**`{name}`**")


def format_accuracy(summary: Summary) -> str:
    if summary.accuracy is None:
        return ""
    return f"{summary.accuracy} (quoted)" if summary.is_accuracy_quoted else f"{summary.accuracy:.5f}"


def format_summary_table(summaries: Mapping[str, Summary]) -> str:
    rows = []
    for name, summary in summaries.items():
        throughput = ""
        if summary.gflops is not None and summary.matmul_gflops is not None:
            throughput = f"{summary.gflops:.0f} ({summary.gflops / summary.matmul_gflops:.0%})"
        rows.append(
            [
                format_title(name),
                format_accuracy(summary),
                f"{summary.train_seconds:,.1f}",
                f"{summary.command_seconds:,.1f}",
                throughput,
                "" if summary.megabytes is None else f"{summary.megabytes:,.0f}",
                summary.run_description,
            ]
        )
    header = ["Recipe", "Accuracy", "Training, s", "Whole command, s", "GFLOP/s (of matmul)", "Peak MB", "Runs"]
    return format_table(header, rows)


def plot_errors_against_seconds(summaries: Mapping[str, Summary], title: str) -> Figure:
    figure = Figure(figsize=(7.5, 4.2), layout="constrained")
    axes = figure.subplots()
    points = {
        name: (summary.train_seconds, 10_000 * (1 - summary.accuracy))
        for name, summary in summaries.items()
        if summary.accuracy is not None and not name.endswith(RELEASE_SUFFIX)
    }
    preset_points = [point for name, point in points.items() if name not in PEER_TITLES]
    if preset_points:
        seconds, error_counts = zip(*preset_points, strict=True)
        axes.plot(seconds, error_counts, color=PRESET_COLOR, label="kaggle-digits", marker="o")
        axes.legend(frameon=False)

    for name, point in points.items():
        is_peer = name in PEER_TITLES
        color = PEER_COLOR if is_peer else PRESET_COLOR
        label_offset = (0, 7) if is_peer else (0, -14)
        label = PEER_TITLES.get(name, name)
        fill_color = color
        if summaries[name].is_accuracy_quoted:
            label += "\n(accuracy quoted)"
            fill_color = "white"
        axes.plot(*point, marker="o", color=color, markerfacecolor=fill_color)
        axes.annotate(label, point, label_offset, textcoords="offset points", color=color, ha="center", fontsize=9)

    axes.set(xscale="log", xlabel="Training seconds, compilation included", ylabel="Errors in 10,000 test images")
    axes.margins(0.12, 0.15)
    axes.set_ylim(bottom=0)
    axes.set_title(title, fontsize=10)
    axes.xaxis.set(major_formatter=ScalarFormatter(), minor_formatter=NullFormatter())
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.2)
    return figure


def write_report(results: BenchmarkResults, output_directory: Path) -> str:
    """Write `table.md` and, with test labels, `errors-against-seconds.png`, and return the text of the former."""
    summaries = summarize_results(results)
    title = results["processor"]
    devices = [run["device"] for runs in results["runs"].values() for run in runs if "device" in run]
    if devices and devices[0]["kind"] == "gpu":
        title = f"{devices[0]['name']} and {title}"
    if results["labels"]:
        title += f", scored on {results['labels']:,} test labels"
        plot_errors_against_seconds(summaries, title).savefig(output_directory / "errors-against-seconds.png", dpi=130)
    text = f"{title}\n\n{format_summary_table(summaries)}\n"
    (output_directory / "table.md").write_text(text)
    return text
