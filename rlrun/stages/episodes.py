"""Keeps a row for each finished episode."""

from typing import ClassVar

import numpy as np

from rlrun.contract import Batch
from rlrun.contract.draws import PREFIX
from rlrun.jit import Array, Saved, compiled, copy, kernel, zeros

BUFFER_ROWS = 2**15


@compiled
class EpisodeLog:
    columns: ClassVar[tuple[str, ...]] = (
        "step", "env", "episode", "episode_seed", "episode_return", "episode_length", "terminated",
    )  # fmt: skip

    batch: Batch
    # Each environment's open episode. The batch has moved on to the next by the time that one is seen to end.
    open_episode: Saved[Array]
    open_seed: Saved[Array]
    open_return: Saved[Array]
    open_length: Saved[Array]
    steps_before: int
    limit: int

    count: int
    step: Array
    env: Array
    episode: Array
    episode_seed: Array
    episode_return: Array
    episode_length: Array
    terminated: Array
    notes: Array

    def __init__(self, batch: Batch) -> None:
        self.limit, rows = BUFFER_ROWS, BUFFER_ROWS + batch.size
        self.batch, self.count, self.steps_before = batch, 0, 0
        self.open_episode, self.open_seed, self.open_length = (zeros(batch.size, np.int64) for _ in range(3))
        self.step, self.env, self.episode, self.episode_seed, self.episode_length = (
            zeros(rows, np.int64) for _ in range(5)
        )
        self.open_return, self.episode_return = zeros(batch.size, np.float64), zeros(rows, np.float64)
        self.terminated, records = zeros(rows, bool), batch.records.dtype
        params = [name for name in records.names or () if name.startswith(PREFIX)]
        self.notes = zeros((rows, records.itemsize if params else 0), np.uint8)
        self.params = {name: np.ndarray(rows, records, self.notes)[name] for name in params}

    @kernel
    def before_step(self) -> None:
        batch = self.batch
        self.steps_before = batch.steps
        for env in range(batch.size):
            if batch.t[env] == 0:
                self.open_episode[env], self.open_seed[env] = batch.episode[env], batch.episode_seed[env]
                self.open_return[env], self.open_length[env] = 0, 0
                self._open(env)

    @kernel
    def after_step(self) -> bool:
        batch, step = self.batch, self.steps_before
        for env in range(batch.size):
            if batch.completes[env]:
                step += 1
                self.open_return[env] += self._reward(env)
                self.open_length[env] += 1
                if batch.ends(env):
                    row = self.count
                    self.step[row], self.env[row] = step, batch.first_env + env
                    self.terminated[row] = batch.terminated[env]
                    self.episode[row], self.episode_seed[row] = self.open_episode[env], self.open_seed[env]
                    self.episode_return[row], self.episode_length[row] = self.open_return[env], self.open_length[env]
                    copy(self.notes[row], batch.notes[env, : self.notes.shape[1]])
                    self._close(env, row)
                    self.count += 1
        return self.count >= self.limit

    def _open(self, env: int) -> None:
        pass

    def _reward(self, env: int) -> float:
        return self.batch.reward[env]

    def _close(self, env: int, row: int) -> None:
        pass

    def drain(self) -> dict[str, Array]:
        count, self.count = self.count, 0
        columns = {name: getattr(self, name) for name in self.columns} | self.params
        return {name: values[:count].copy() for name, values in columns.items()}
