"""Packs the rows of a batch that need a decision into the first rows of a network's inputs."""

import numpy as np

from rlrun.contract import Batch, Encoder
from rlrun.contract.legal import copy_legal
from rlrun.contract.memory import Memory
from rlrun.jit import Array, compiled, kernel, zeros
from rlrun.jit.product import padded_rows
from rlrun.nets.network import Feed


@compiled
class Lookout:
    batch: Batch
    encoder: Encoder
    memory: Memory
    envs: Array  # Of each packed row.
    obs: Array
    legal: Array

    def __init__(self, batch: Batch, encoder: Encoder, memory_width: int) -> None:
        self.batch, self.encoder, self.memory = batch, encoder, Memory(batch, memory_width)
        self.envs, self.obs = zeros(batch.size, np.int64), padded_rows(batch.size, encoder.width)
        self.legal = zeros(batch.legal.shape, batch.legal.dtype)
        self.feed = Feed(self.obs, self.legal, self.memory.history)

    @kernel
    def gather(self, wanted: Array) -> int:
        """Returns the number of rows."""
        batch, rows = self.batch, 0
        for env in range(batch.size):
            if wanted[env]:
                self.envs[rows] = env
                self.encoder.encode(batch.obs[env], self.obs[rows])
                copy_legal(self.legal[rows], batch.legal[env])
                self.memory.recall(env, rows)
                rows += 1
        return rows

    def remember(self, rows: int) -> None:
        """Once the networks have run."""
        for row in range(rows if self.memory.width else 0):
            self.memory.keep(self.envs[row], row)
