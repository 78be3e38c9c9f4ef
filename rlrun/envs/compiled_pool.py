"""The pools of compiled tasks."""

from typing import Any, Protocol

import numpy as np

from rlrun.contract import Batch, Status
from rlrun.contract.images import Image
from rlrun.contract.legal import MOST_LISTED, is_list
from rlrun.envs import pipeline as pipelines
from rlrun.envs.faults import Fault
from rlrun.envs.pool import Pool
from rlrun.envs.task import Task
from rlrun.jit import Array, Saved, compiled, fill, inline, kernel, zeros
from rlrun.jit.exceptions import exception_at
from rlrun.jit.random import stream_at
from rlrun.jit.system import attempt


@inline
def write_legal(task: Task, state: Array, legal: Array) -> None:
    if is_list(legal):
        legal[0] = min(max(task.list_legal(state, legal[1:]), 0), MOST_LISTED)
    else:
        task.mask(state, legal)


class Dials(Protocol):
    """What sets a task's varied parameters."""

    draws: Any

    def begin(self) -> None: ...

    def note(self) -> None: ...

    def turn(self, row: int) -> None: ...


@compiled
class NoDials:
    draws = None

    def begin(self) -> None:
        pass

    def note(self) -> None:
        pass

    def turn(self, row: int) -> None:
        pass


@compiled
class BatchedPool(Pool):
    task: Task
    batch: Batch
    states: Saved[Array]
    streams: Saved[Array]
    actions: Array  # The batch's actions, in which a discrete one is a number and not a row.
    errors: Array
    dials: Dials

    def __init__(self, task: Task, batch: Batch, dials: Dials | None = None) -> None:
        self.dials = dials or NoDials()
        self.draws = self.dials.draws
        self.task, self.batch, self.errors = task, batch, zeros(batch.size, np.int64)
        self.states, self.streams = zeros((batch.size, task.state_size), np.float64), zeros(batch.size, np.uint64)
        self.actions = batch.action.reshape(batch.size, *batch.spaces.action.shape)

    @kernel
    def step(self) -> None:
        batch = self.batch
        self.dials.note()
        for row in range(batch.size):
            if batch.asks[row]:
                self.dials.turn(row)
                self._note(row, attempt(self._step_row, row))
        if batch.close_step():
            self.reset_rows()

    @kernel
    def reset_rows(self) -> None:
        batch = self.batch
        self.dials.begin()
        for i in range(batch.starts):
            self.dials.turn(batch.starting[i])
            self._note(batch.starting[i], attempt(self._reset_row, batch.starting[i]))
        batch.check()

    def _note(self, row: int, error: int) -> None:
        if error:
            self.errors[row] = error
            self.batch.break_row(row, Status.RAISED.value)

    def _step_row(self, row: int) -> None:
        batch = self.batch
        reward, terminated = self._play(row)
        # A fraction has no `|`, so a step that swaps its two results does not compile.
        batch.reward[row], batch.terminated[row], batch.truncated[row] = reward, terminated | False, False
        write_legal(self.task, self.states[row], batch.legal[row])

    def _reset_row(self, row: int) -> None:
        random = stream_at(self.streams, row)
        random.restart(self.batch.episode_seed[row], 0)
        fill(self.states[row], 0)
        self.task.reset(self.states[row], random)
        self._show_start(row)
        write_legal(self.task, self.states[row], self.batch.legal[row])

    def _play(self, row: int) -> tuple[float, bool]:
        outcome = self.task.step(self.states[row], self.actions[row], stream_at(self.streams, row))
        self.task.observe(self.states[row], self.batch.obs[row])
        return outcome

    def _show_start(self, row: int) -> None:
        self.task.observe(self.states[row], self.batch.obs[row])

    def take_faults(self) -> list[Fault]:
        faults = [Fault.of(row, exception_at(int(self.errors[row]))) for row in np.flatnonzero(self.errors).tolist()]
        self.errors[:] = 0
        return faults

    def picture(self) -> Any:
        """As the task draws itself, or else its observation if that is a picture."""
        from rlrun.envs.canvas import Canvas

        if type(self.task).draw is not Task.draw:
            self.task.draw(self.states[0], canvas := Canvas())
            return canvas.pixels()
        [field], image = self.batch.spaces.frame.fields, Image.of(self.batch.spaces.frame.fields[0].space)
        if image is None or image.depth not in (1, 3):
            return None
        newest = self.batch.obs[0, -image.size :][image.places()]
        return np.broadcast_to(newest / max(field.space.high.max(), 1), (image.height, image.width, 3))


@compiled
class PipedPool(BatchedPool):
    pipeline: pipelines.Pipeline

    def __init__(self, settings: pipelines.Settings, task: Task, batch: Batch, dials: Dials | None = None) -> None:
        super().__init__(task, batch, dials)
        self.pipeline = pipelines.Pipeline(settings, task.spaces())

    def _play(self, row: int) -> tuple[float, bool]:
        batch, state, pipeline = self.batch, self.states[row], self.pipeline
        total, ended, pooled = 0.0, False, False
        repeats = min(batch.skip, batch.task_steps - batch.t[row] * batch.skip)
        for repeat in range(repeats):
            if pipeline.pools and 0 < repeat == repeats - 1:
                self.task.observe(state, pipeline.earlier)
                pooled = True
            reward, terminated = self.task.step(state, self.actions[row], stream_at(self.streams, row))
            total, ended = total + reward, bool(terminated)
            if ended:
                break
        self.task.observe(state, pipeline.latest)
        pipeline.show(batch.obs[row], False, pooled)
        return total, ended

    def _show_start(self, row: int) -> None:
        self.task.observe(self.states[row], self.pipeline.latest)
        self.pipeline.show(self.batch.obs[row], True, False)
