"""Keeps a row for each finished episode."""

from typing import ClassVar

import numpy as np

from rlrun.contract import Batch
from rlrun.jit import Array, Saved, compiled, kernel, zeros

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

    def __init__(self, batch: Batch) -> None:
        self.limit, rows = BUFFER_ROWS, BUFFER_ROWS + batch.size
        self.batch, self.count, self.steps_before = batch, 0, 0
        self.open_episode, self.open_seed, self.open_length = (zeros(batch.size, np.int64) for _ in range(3))
        self.step, self.env, self.episode, self.episode_seed, self.episode_length = (
            zeros(rows, np.int64) for _ in range(5)
        )
        self.open_return, self.episode_return = zeros(batch.size, np.float64), zeros(rows, np.float64)
        self.terminated = zeros(rows, bool)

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
        return {name: getattr(self, name)[:count].copy() for name in self.columns}
