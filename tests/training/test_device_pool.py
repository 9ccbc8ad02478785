import os
import signal
import threading

import pytest

from kaggle_digits.training.device_pool import compute_makespan, run_tasks

TIMEOUT_SECONDS = 20


def test_an_idle_worker_takes_the_next_task():
    workers_by_task = {}
    last_task_started = threading.Event()

    def run_task(worker, task, stop_signal):
        workers_by_task[task] = worker
        if task == 0:
            assert last_task_started.wait(TIMEOUT_SECONDS)
        if task == 3:
            last_task_started.set()

    run_tasks("ab", range(4), run_task)
    assert workers_by_task == {0: "a", 1: "b", 2: "b", 3: "b"}
    assert compute_makespan([5, 1, 1, 1], 2) == 5
    assert compute_makespan([5, 1, 1, 1], 1) == 8


def raise_error():
    raise ValueError


def press_control_c():
    os.kill(os.getpid(), signal.SIGINT)


@pytest.mark.parametrize(("fail", "error_type"), [(raise_error, ValueError), (press_control_c, KeyboardInterrupt)])
def test_a_failure_stops_all_workers_and_starts_no_other_task(fail, error_type):
    both_started = threading.Barrier(2, timeout=TIMEOUT_SECONDS)
    stopped_tasks = []

    def run_task(worker, task, stop_signal):
        both_started.wait()
        if task == 0:
            fail()
        if stop_signal.wait(TIMEOUT_SECONDS):
            stopped_tasks.append(task)
        stop_signal.raise_if_set()

    with pytest.raises(error_type):
        run_tasks("ab", range(5), run_task)
    assert set(stopped_tasks) - {0} == {1}
