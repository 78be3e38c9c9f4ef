"""Keeps a row for each transition of the episodes that are recorded."""

import numpy as np

from rlrun.contract import Batch, Spaces
from rlrun.contract.legal import copy_legal
from rlrun.jit import Array, Saved, compiled, copy, kernel, zeros

BUFFER_BYTES = 2**23


def row_bytes(spaces: Spaces) -> int:
    """Of a transition, uncompressed."""
    legal = spaces.mask_width // 8 if spaces.listed else spaces.mask_width
    return spaces.obs.nbytes + legal + 8 * spaces.action.size + 42


@compiled
class TrajectoryLog:
    batch: Batch
    every: int  # Episodes whose number is a multiple of this are recorded.
    recording: Saved[Array]
    limit: int
    steps_before: int

    count: int
    step: Array
    env: Array
    episode: Array
    t: Array
    obs: Array
    legal: Array
    action: Array
    reward: Array
    terminated: Array
    truncated: Array
    notes: Array
    endings: int
    final_obs: Array  # One row for each ending.

    def __init__(self, batch: Batch, every: int) -> None:
        self.batch, self.every, self.recording = batch, every, zeros(batch.size, bool)
        self.count = self.endings = self.steps_before = 0
        self.limit = 1 + BUFFER_BYTES // (row_bytes(batch.spaces) + batch.legal[0].nbytes * batch.spaces.listed)
        rows = self.limit + batch.size
        self.step, self.env, self.episode, self.t = (zeros(rows, np.int64) for _ in range(4))
        self.obs, self.final_obs, self.legal, self.action, self.notes = (
            zeros((rows, column.shape[1]), column.dtype)
            for column in (batch.obs, batch.obs, batch.legal, batch.action, batch.notes)
        )
        self.reward, self.terminated, self.truncated = zeros(rows, np.float64), zeros(rows, bool), zeros(rows, bool)

    @kernel
    def before_step(self) -> None:
        batch, row, self.steps_before = self.batch, self.count, self.batch.steps
        for env in range(batch.size):
            if batch.t[env] == 0:
                self.recording[env] = batch.episode[env] % self.every == 0
            if batch.asks[env] and self.recording[env]:
                self.env[row], self.episode[row], self.t[row] = batch.first_env + env, batch.episode[env], batch.t[env]
                copy(self.obs[row], batch.obs[env])
                copy_legal(self.legal[row], batch.legal[env])
                copy(self.action[row], batch.action[env])
                row += 1

    @kernel
    def after_step(self) -> bool:
        batch, row, step, lost = self.batch, self.count, self.steps_before, 0
        for env in range(batch.size):
            step += batch.completes[env]
            if not batch.completes[env]:
                lost += self.recording[env] & batch.is_broken(env)
            elif self.recording[env]:
                if lost:
                    self._move(row, row + lost)
                self.step[row], self.reward[row] = step, batch.reward[env]
                self.terminated[row], self.truncated[row] = batch.terminated[env], batch.truncated[env]
                copy(self.notes[row], batch.notes[env])
                if batch.ends(env):
                    copy(self.final_obs[self.endings], batch.final_obs[env])
                    self.endings += 1
                row += 1
        self.count = row
        return row >= self.limit

    def _move(self, row: int, source: int) -> None:
        self.env[row], self.episode[row], self.t[row] = self.env[source], self.episode[source], self.t[source]
        copy(self.obs[row], self.obs[source])
        copy(self.legal[row], self.legal[source])
        copy(self.action[row], self.action[source])

    def drain(self) -> dict[str, Array]:
        """Views, which the next step overwrites."""
        names = "step", "env", "episode", "t", "obs", "legal", "action", "reward", "terminated", "truncated"
        columns = {name: getattr(self, name)[: self.count] for name in names}
        columns["action"] = self.batch.spaces.action.from_batch(columns["action"])
        columns["final_obs"] = self.final_obs[: self.endings]
        records = np.ndarray(len(self.notes), self.batch.records.dtype, self.notes)[: self.count]
        columns |= {name: records[name] for name in records.dtype.names or ()}
        self.count = self.endings = 0
        return columns
