"""Choose the speed of each call of a run: by the recipe's `pace`, or so that a time budget is met."""

import threading
from collections.abc import Sequence

from kaggle_digits.training.budget import BudgetController, RemainingWork
from kaggle_digits.training.checkpoint import Checkpoint
from kaggle_digits.training.loop import TrainingLoop
from kaggle_digits.training.network_plan import NetworkPlan

Pace = tuple[tuple[int, float], ...]


class Pacer:
    """Any thread may call it. A budget sets one speed for all networks.

    `pace` indexes the calls as one device makes them: all calls of the first network, then those of the second, and so
    on. So a recipe that has a pace must train its networks one after another.

    Args:
        checkpoint: Gives the progress of each network, and keeps the budget's speed.
        plans: One for each network.
        loops: One for each network, of any device.
        controller: None without a time budget.
    """

    def __init__(
        self,
        checkpoint: Checkpoint,
        plans: Sequence[NetworkPlan],
        loops: Sequence[TrainingLoop],
        controller: BudgetController | None,
    ) -> None:
        self._checkpoint = checkpoint
        self._plans = plans
        self._loops = loops
        self._controller = controller
        self._lock = threading.Lock()

    def choose_speed(self, network_index: int, call_index: int) -> float:
        """Return how many scheduled steps each step advances, in the network's own call `call_index`."""
        checkpoint = self._checkpoint
        with self._lock:
            earlier_call_count = sum(len(network.speeds) for network in checkpoint.networks[:network_index])
            speed = checkpoint.budget_speed or get_pace_speed(checkpoint.recipe.pace, earlier_call_count + call_index)
            if self._controller:
                speed = checkpoint.budget_speed = self._controller.compute_speed(speed, self._list_remaining_work())
            return speed

    def record_steps(self, architecture_index: int, seconds: float, step_count: int) -> None:
        """Tell the time budget, if there is one, that `step_count` steps took `seconds`."""
        if self._controller:
            with self._lock:
                self._controller.record_steps(architecture_index, seconds, step_count)

    def get_final_pace(self) -> Pace:
        """Return the pace that repeats the finished run."""
        checkpoint = self._checkpoint
        if checkpoint.budget_speed is None:
            return checkpoint.recipe.pace
        pace = []
        previous_speed = 1.0
        speeds = (speed for network in checkpoint.networks for speed in network.speeds)
        for call_index, recorded_speed in enumerate(speeds):
            speed = recorded_speed or get_pace_speed(checkpoint.recipe.pace, call_index)
            if speed != previous_speed:
                pace.append((call_index, speed))
            previous_speed = speed
        return tuple(pace)

    def _list_remaining_work(self) -> list[RemainingWork]:
        remaining_work = []
        for plan, loop, network in zip(self._plans, self._loops, self._checkpoint.networks, strict=True):
            step_count = loop.total_steps - network.count_completed_steps(loop)
            member_count = self._checkpoint.recipe.snapshots - len(network.members)
            remaining_work.append(RemainingWork(plan.architecture_index, step_count, member_count))
        return remaining_work


def get_pace_speed(pace: Pace, call_index: int) -> float:
    """Return the speed that `pace` gives to the run's call `call_index`."""
    for first_call_index, speed in reversed(pace):
        if first_call_index <= call_index:
            return speed
    return 1.0
