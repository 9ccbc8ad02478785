"""Run tasks on several devices at once, with one thread for each device."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, as_completed


class StopSignal(threading.Event):
    """Is set after an error or Ctrl-C in any thread."""

    def raise_if_set(self) -> None:
        """End the calling thread's task if it has to stop."""
        if self.is_set():
            raise CancelledError


def run_tasks[Worker, Task](
    workers: Sequence[Worker], tasks: Iterable[Task], run_task: Callable[[Worker, Task, StopSignal], None]
) -> None:
    """Give one task to each worker, and each further task, in order, to the first worker that is idle.

    Args:
        workers: One for each device. A single worker runs in the calling thread.
        tasks: What is to be done.
        run_task: Runs one task, and calls `StopSignal.raise_if_set` often.

    Raises:
        BaseException: The first error of any task, once the other workers have stopped.
    """
    pending_tasks = deque(tasks)
    first_tasks = [pending_tasks.popleft() for _ in range(min(len(workers), len(pending_tasks)))]
    stop_signal = StopSignal()

    def run_worker(worker: Worker, task: Task) -> None:
        while not stop_signal.is_set():
            run_task(worker, task, stop_signal)
            try:
                task = pending_tasks.popleft()  # Atomic, unlike a test for emptiness followed by it.
            except IndexError:
                return

    if len(first_tasks) == 1:
        run_worker(workers[0], first_tasks[0])
        return
    with ThreadPoolExecutor(len(workers)) as executor:
        try:
            futures = [executor.submit(run_worker, *pair) for pair in zip(workers, first_tasks, strict=False)]
            for future in as_completed(futures):
                future.result()
        finally:
            stop_signal.set()


def compute_makespan(task_durations: Iterable[float], worker_count: int) -> float:
    """Return how long `run_tasks` takes for tasks of `task_durations` on `worker_count` workers."""
    end_times = [0.0] * worker_count
    for duration in task_durations:
        end_times[end_times.index(min(end_times))] += duration
    return max(end_times)
