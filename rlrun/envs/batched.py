"""`env=batched`: many copies of a compiled task."""

import functools
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rlrun import settings, user_code
from rlrun.contract import Batch
from rlrun.envs.pool import OpenedTask, Pool, PoolSettings
from rlrun.envs.task import Task
from rlrun.envs.tasks import TASKS
from rlrun.errors import BadInput, suggest
from rlrun.jit import Array, Saved, compiled, fill, is_part, kernel, zeros
from rlrun.jit.random import stream_at


@dataclass
class Settings(PoolSettings):
    """Compiled tasks. The whole loop runs without Python."""

    def open(self, task: str, origin: Path) -> OpenedTask:
        cls, source_hash = user_code.load(task, "task", origin) if ":" in task else (TASKS.get(task), None)
        if cls is None:
            raise BadInput(f"task={task} is not built in. {suggest(task, TASKS)} For a Gymnasium task, add env=gym.")
        if not (isinstance(cls, type) and issubclass(cls, Task)):
            raise BadInput(f"task={task} is not a compiled task. For a Gymnasium environment, add env=gym.")
        instance = settings.build(cls, self.params, "env.params.")
        if not is_part(instance):
            raise BadInput(f"task={task} needs the @compiled decorator.")
        make_pool = functools.partial(BatchedPool, instance)
        return OpenedTask(instance.spaces(), self.time_limit(cls.max_steps), source_hash, make_pool)


@compiled
class BatchedPool(Pool):
    task: Task
    batch: Batch
    states: Saved[Array]
    streams: Saved[Array]
    actions: Array  # The batch's actions, in which a discrete one is a number and not a row.

    def __init__(self, task: Task, batch: Batch) -> None:
        self.task, self.batch = task, batch
        self.states, self.streams = zeros((batch.size, task.state_size), np.float64), zeros(batch.size, np.uint64)
        self.actions = batch.action.reshape(batch.size, *batch.spaces.action.shape)

    @kernel
    def step(self) -> None:
        batch = self.batch
        for row in range(batch.size):
            if batch.asks[row]:
                outcome = self.task.step(self.states[row], self.actions[row], stream_at(self.streams, row))
                batch.reward[row], batch.terminated[row] = outcome
                batch.truncated[row] = False
                self._show(row)
        if batch.close_step():
            self.reset_rows()

    @kernel
    def reset_rows(self) -> None:
        batch = self.batch
        for i in range(batch.starts):
            row = batch.starting[i]
            random = stream_at(self.streams, row)
            random.restart(batch.episode_seed[row], 0)
            fill(self.states[row], 0)
            self.task.reset(self.states[row], random)
            self._show(row)
        batch.check()

    def _show(self, row: int) -> None:
        self.task.observe(self.states[row], self.batch.obs[row])
        self.task.mask(self.states[row], self.batch.legal[row])
