"""Proportional prioritized replay (Schaul et al., 2016)."""

from dataclasses import dataclass

import numpy as np

from rlrun.jit import Array, Random, Saved, compiled, f32, zeros
from rlrun.jit.arrays import prefetch
from rlrun.jit.maths import exp, log
from rlrun.jit.schedule import Schedule
from rlrun.replay.segment_tree import SegmentTree
from rlrun.replay.store import Picks, StoreSettings
from rlrun.settings import setting

SMALLEST_ERROR = 1e-6
TREE_BYTES_A_LEAF = 19


@dataclass
class Settings(StoreSettings):
    """Draws transitions with larger errors more often, and weights them to make up for it."""

    alpha: float = setting(0.6, "A row is drawn in proportion to its error to this power.", least=0, most=1)
    beta: float = setting(0.4, "How fully the weights correct for that, at the start.", least=0, most=1)
    beta_end: float | None = setting(None, "The same at the end. null keeps it constant.", least=0, most=1)

    def sampler(self, batch_size: int, seed: int, horizon: int) -> "Prioritized":
        return Prioritized(self, batch_size, seed, horizon)

    def sampler_bytes(self) -> int:
        return TREE_BYTES_A_LEAF * self.capacity


@compiled
class Prioritized:
    """A row's priority is (|error| + 1e-6)^alpha, and its weight is (the smallest priority / its own)^beta."""

    tree: SegmentTree
    random: Random
    alpha: float
    beta: Schedule
    highest: Saved[Array]  # The priority of a new row.
    leaves: Saved[Array]  # The rest of the tree follows from these.
    filled: Saved[int]
    newest: Array
    work: Array

    def __init__(self, settings: Settings, batch_size: int, seed: int, horizon: int) -> None:
        self.tree, self.random, self.alpha = SegmentTree(settings.capacity), Random(seed), settings.alpha
        self.beta = Schedule.between(settings.beta, settings.beta_end, horizon)
        self.highest, self.newest, self.work = np.ones(1), zeros(1, np.int64), zeros(batch_size, np.float64)
        self.leaves, self.filled = self.tree.sums[: settings.capacity], 0

    @property
    def rows_in_use(self) -> dict[str, int]:
        return {"leaves": self.filled}

    def after_load(self) -> None:
        self.tree[np.arange(self.filled)] = self.leaves[: self.filled]

    def admit(self, row: int) -> None:
        self.filled = max(self.filled, row + 1)
        self.newest[0] = row
        self.tree.assign(self.newest, self.highest)

    def draw(self, picks: Picks, filled: int, step: int) -> None:
        """One row from each of as many equal shares of the total priority."""
        share = self.tree.total() / len(picks.rows)
        for i in range(len(picks.rows)):
            self.work[i] = (i + self.random.random()) * share
        self.tree.search(self.work, picks.rows)
        for i in range(len(picks.rows)):
            picks.weight[i] = self.tree.sums[picks.rows[i]]
            prefetch(self.tree.minima, picks.rows[i])
        beta, log_smallest = f32(self.beta.at(step)), log(f32(self.tree.smallest()))
        for i in range(len(picks.rows)):
            picks.weight[i] = exp(beta * (log_smallest - log(picks.weight[i])))

    def reprioritize(self, picks: Picks) -> None:
        alpha, highest = f32(self.alpha), self.highest[0]
        for i in range(len(picks.rows)):
            self.work[i] = exp(alpha * log(abs(picks.error[i]) + f32(SMALLEST_ERROR)))
        for i in range(len(picks.rows)):
            highest = self.work[i] if self.work[i] > highest else highest
        self.highest[0] = highest
        self.tree.assign(picks.rows, self.work)
