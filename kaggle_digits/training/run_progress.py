"""Tell the user how much of a run is complete, and how long it is expected to take."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass

from kaggle_digits.config.recipe import Recipe
from kaggle_digits.progress import Progress
from kaggle_digits.training.device_pool import compute_makespan
from kaggle_digits.utils.formatting import format_duration

RELATIVE_PREDICTION_COST = 0.5  # Of predicting an image, over training on it. No time budget uses it.


@dataclass
class NetworkWork:
    """What one network has to do, and has done."""

    step_flop: int
    total_steps: int
    total_predictions: int
    completed_steps: float
    completed_predictions: int


class RunProgress:
    """Sums the work of all networks, which any thread may report. `progress` is called by one thread at a time.

    Args:
        progress: Receives messages and the completed fraction.
        recipe: Gives the cost of a prediction.
        work_by_network: Is updated in place.
        device_count: How many networks train at once.
    """

    def __init__(
        self, progress: Progress, recipe: Recipe, work_by_network: Sequence[NetworkWork], device_count: int
    ) -> None:
        self._progress = progress
        self._work_by_network = work_by_network
        self._device_count = device_count
        self._steps_per_prediction = RELATIVE_PREDICTION_COST * recipe.view_count / recipe.batch_size
        self._can_stop_early = recipe.patience > 0
        self._has_reported_duration = False
        self._lock = threading.Lock()

    def report_steps(self, network_index: int, schedule_position: float, loss: float) -> None:
        """Report that a network has completed `schedule_position` of its scheduled steps."""
        with self._lock:
            self._work_by_network[network_index].completed_steps = schedule_position
            self._advance(f"training, loss {loss:.3f}")

    def report_predictions(self, network_index: int, image_count: int) -> None:
        """Report that a network has predicted `image_count` more images."""
        with self._lock:
            self._work_by_network[network_index].completed_predictions += image_count
            self._advance("predicting")

    def report_duration_once(self, network_index: int, step_seconds: float, speed: float) -> None:
        """Say how long the rest of the run is expected to take. Later calls do nothing.

        Args:
            network_index: The network that was timed. The others are estimated from their arithmetic.
            step_seconds: The measured duration of one of its steps.
            speed: How many scheduled steps each step advances.
        """
        with self._lock:
            if self._has_reported_duration:
                return
            self._has_reported_duration = True
            remaining_flop = [self._count_remaining_flop(work, speed) for work in self._work_by_network]
            seconds_per_flop = step_seconds / self._work_by_network[network_index].step_flop
            seconds = compute_makespan(remaining_flop, self._device_count) * seconds_per_flop
            qualifier = "at most" if self._can_stop_early else "about"
            self._progress.say(f"Expecting the run to finish in {qualifier} {format_duration(max(seconds, 1))}.")

    def _advance(self, text: str) -> None:
        total_flop = sum(
            self._count_flop(work, work.total_steps, work.total_predictions) for work in self._work_by_network
        )
        remaining_flop = sum(self._count_remaining_flop(work) for work in self._work_by_network)
        self._progress.advance(min(1 - remaining_flop / total_flop, 1), text)

    def _count_remaining_flop(self, work: NetworkWork, speed: float = 1) -> float:
        step_count = (work.total_steps - work.completed_steps) / speed
        return self._count_flop(work, step_count, work.total_predictions - work.completed_predictions)

    def _count_flop(self, work: NetworkWork, step_count: float, prediction_count: int) -> float:
        return work.step_flop * (step_count + prediction_count * self._steps_per_prediction)
