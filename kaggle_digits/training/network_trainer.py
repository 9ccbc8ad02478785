"""Train one network of a run on one device, with its validation curve and its members."""

import itertools
import math
import time
from contextlib import closing
from typing import NamedTuple

from kaggle_digits.backend.operations import count_compilations
from kaggle_digits.data.dataset import sample_validation_indices
from kaggle_digits.store.schemas.run import HistoryPoint, MemberRecord
from kaggle_digits.training.call_pipeline import FinishedCall, iterate_calls
from kaggle_digits.training.checkpoint import Checkpoint
from kaggle_digits.training.device_context import DeviceContext
from kaggle_digits.training.device_pool import StopSignal
from kaggle_digits.training.loop import LoopState, Metrics
from kaggle_digits.training.members import format_member_name
from kaggle_digits.training.network_plan import NetworkPlan
from kaggle_digits.training.pacer import Pacer
from kaggle_digits.training.run_progress import RunProgress
from kaggle_digits.training.run_recorder import CallResult, RunRecorder
from kaggle_digits.training.train_step import TrainState

# The points of a network's validation curve. Between these limits, there is one for each epoch.
MIN_VALIDATION_POINTS = 6
MAX_VALIDATION_POINTS = 40
HISTORY_DECIMALS = 5


class SharedRunState(NamedTuple):
    """What all devices of a run use."""

    checkpoint: Checkpoint
    recorder: RunRecorder
    pacer: Pacer
    progress: RunProgress
    step_flop: list[int]  # One for each architecture.


class NetworkTrainer:
    """Starts or continues one network. Its results depend neither on the device's index nor on other networks.

    Args:
        run: Holds the network's progress, and receives its results.
        context: The device's train steps and predictors.
        plan: The network.
        stop_signal: Ends the training after the current call or batch.
    """

    def __init__(self, run: SharedRunState, context: DeviceContext, plan: NetworkPlan, stop_signal: StopSignal) -> None:
        self._run = run
        self._context = context
        self._plan = plan
        self._stop_signal = stop_signal
        self._recipe = run.checkpoint.recipe
        self._network = run.checkpoint.networks[plan.network_index]
        self._train_step = context.train_steps[plan.architecture_index]
        self._loop = context.create_loop(self._recipe, plan)

    def train_network(self) -> None:
        """Train all remaining cycles, and save a member after each."""
        with self._context.device.activate():
            state = self._create_state()
            while not self._loop.is_finished(state):
                self._train_cycle(state)

    def _create_state(self) -> LoopState:
        """Return the checkpoint's state of the network, or else that of an untrained one."""
        if self._network.loop_state is None:
            return self._loop.create_state(self._plan.network_index)
        state = self._network.loop_state.copy()
        state.train_state = self._train_step.cast_state(state.train_state)
        return state

    def _train_cycle(self, state: LoopState) -> None:
        call_indices = itertools.count(len(self._network.speeds))
        speeds = (self._run.pacer.choose_speed(state.network_index, index) for index in call_indices)
        calls = iterate_calls(self._loop, state, self._context.device, speeds, self._is_validation_due)
        is_compiled = count_compilations(self._train_step.compiled_function) > 0
        start_time = time.monotonic()
        with closing(calls):
            for call in calls:
                self._stop_signal.raise_if_set()
                if is_compiled:
                    self._report_call_duration(call, time.monotonic() - start_time)
                is_compiled = True
                self._record_call(state, call)
                start_time = time.monotonic()

    def _report_call_duration(self, call: FinishedCall, seconds: float) -> None:
        self._run.pacer.record_steps(self._plan.architecture_index, seconds, call.step_count)
        self._run.progress.report_duration_once(self._plan.network_index, seconds / call.step_count, call.speed)

    def _record_call(self, state: LoopState, call: FinishedCall) -> None:
        """Take the snapshot and the validation metrics that are due after `call`, and record them with it."""
        loop = self._loop
        initial_step_count = state.step_count - call.step_count
        # Created before the snapshot, whose steps for the batch statistics are no part of the curve.
        history_point = self._create_history_point(state, call.metrics)
        snapshot = loop.take_snapshot(state)
        self._run.recorder.record_train_time()

        if snapshot is not None or call.is_paused:
            self._add_validation_metrics(history_point, snapshot or state.train_state)
        self._run.progress.report_steps(state.network_index, loop.get_schedule_position(state), call.metrics.log_loss)

        result = CallResult(
            history_point,
            call.speed,
            flop=(state.step_count - initial_step_count) * self._run.step_flop[self._plan.architecture_index],
            member=None if snapshot is None else self._save_member(state, snapshot),
            loop_state=None if loop.is_finished(state) else state,
        )
        self._run.recorder.record_call(state.network_index, result)

    def _is_validation_due(self, initial_state: LoopState, final_state: LoopState) -> bool:
        """Return whether a point of the validation curve lies between the states before and after a call."""
        loop = self._loop
        if not self._plan.validation_mask.any():
            return False
        epochs_per_point = math.ceil(loop.total_steps / loop.steps_per_epoch / MAX_VALIDATION_POINTS)
        interval_steps = min(loop.steps_per_epoch * epochs_per_point, loop.total_steps / MIN_VALIDATION_POINTS)
        initial_position, final_position = map(loop.get_schedule_position, (initial_state, final_state))
        return initial_position // interval_steps < final_position // interval_steps

    def _create_history_point(self, state: LoopState, metrics: Metrics) -> HistoryPoint:
        epoch = state.step_count * self._recipe.batch_size / len(self._loop.train_indices)
        return HistoryPoint(
            network=state.network_index,
            step=state.step_count,
            epoch=round(epoch, HISTORY_DECIMALS),
            loss=round(metrics.log_loss, HISTORY_DECIMALS),
            accuracy=round(metrics.accuracy, HISTORY_DECIMALS),
        )

    def _add_validation_metrics(self, point: HistoryPoint, train_state: TrainState) -> None:
        """Score `train_state` on a sample of the validation set, if there is one, and store the metrics in `point`."""
        if not self._plan.validation_mask.any():
            return
        metrics = self._loop.compute_metrics(train_state, sample_validation_indices(self._plan.validation_indices))
        point.validation_loss = round(metrics.log_loss, HISTORY_DECIMALS)
        point.validation_accuracy = round(metrics.accuracy, HISTORY_DECIMALS)
        self._run.recorder.record_predict_time()

    def _save_member(self, state: LoopState, snapshot: TrainState) -> MemberRecord:
        plan = self._plan
        snapshot_index = state.cycle_index - 1
        name = format_member_name(plan.network_index * self._recipe.snapshots + snapshot_index)
        validation_accuracy = self._context.member_store.save_member(
            name, plan.architecture_index, snapshot, plan.validation_indices, self._report_batch
        )
        self._run.recorder.record_predict_time()
        return MemberRecord(
            name=name,
            architecture=plan.architecture_index,
            validation_accuracy=validation_accuracy,
            network=plan.network_index,
            fold=plan.fold_index,
            snapshot=snapshot_index,
            step=state.step_count,
        )

    def _report_batch(self, image_count: int) -> None:
        self._stop_signal.raise_if_set()
        self._run.progress.report_predictions(self._plan.network_index, image_count)
