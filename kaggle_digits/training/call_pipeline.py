"""Keep a device busy: prepare and enqueue the next call of the train step while the current one runs."""

from collections.abc import Callable, Collection, Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

from kaggle_digits.backend.devices import Device
from kaggle_digits.training.loop import DispatchedCall, LoopState, Metrics, PreparedCall, TrainingLoop
from kaggle_digits.training.train_step import MAX_STEPS_PER_CALL


class FinishedCall(NamedTuple):
    metrics: Metrics
    step_count: int
    speed: float
    is_paused: bool  # The result of `pauses_after`.


def iterate_calls(
    loop: TrainingLoop,
    state: LoopState,
    device: Device,
    speeds: Iterator[float],
    pauses_after: Callable[[LoopState, LoopState], bool],
    boundary_steps: Collection[int] = (),
) -> Generator[FinishedCall, None, None]:
    """Train to the end of the current cycle, with the results that repeated `loop.run_steps` would give.

    A backend may block its caller until a call ends, as TensorFlow does, so a thread of its own makes the calls. Close
    the generator to stop early, which waits for the call that is running.

    Args:
        loop: The network's loop.
        state: At each yield it includes the finished calls and nothing of the next, so a checkpoint can save it.
        device: Where the calls run.
        speeds: Gives the speed of each call, when the call is prepared.
        pauses_after: Takes the counters before and after a call. If it returns True, the next call starts only after
            the yield, so that the caller can predict without competing with the training.
        boundary_steps: Step counts at which a call must end.
    """

    def prepare_call(initial_state: LoopState) -> PreparedCall:
        distances = [step - initial_state.step_count for step in boundary_steps if step > initial_state.step_count]
        return loop.prepare_call(initial_state, next(speeds), min([MAX_STEPS_PER_CALL, *distances]))

    def dispatch_call(call: PreparedCall, previous_future: Future[DispatchedCall] | None) -> DispatchedCall:
        train_state = previous_future.result().train_state if previous_future else state.train_state
        with device.activate():
            return loop.dispatch_call(call, train_state)

    executor = ThreadPoolExecutor(1)
    try:
        next_call: PreparedCall | None = None
        next_future: Future[DispatchedCall] | None = None
        is_cycle_finished = False
        while not is_cycle_finished:
            call = next_call or prepare_call(state)
            future = next_future or executor.submit(dispatch_call, call, None)
            is_paused = pauses_after(state, call.final_state)
            next_call = prepare_call(call.final_state) if loop.can_prepare_call_after(call) else None
            next_future = executor.submit(dispatch_call, next_call, future) if next_call and not is_paused else None

            metrics = loop.finish_call(state, call, future.result())
            is_cycle_finished = loop.is_cycle_finished(state)
            yield FinishedCall(metrics, call.step_count, call.speed, is_paused)
    finally:
        executor.shutdown(cancel_futures=True)
