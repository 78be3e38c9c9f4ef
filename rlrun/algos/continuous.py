"""Continuous actions. Learners work in units in which the bounds are -1 and 1."""

import math

import numpy as np

from rlrun.contract import Batch, Space
from rlrun.jit import Array, Random, Saved, compiled, zeros
from rlrun.jit.maths import clip


def is_bounded(space: Space) -> Array:
    """For each number of an action."""
    low, high = space.low.astype(np.float64).ravel(), space.high.astype(np.float64).ravel()
    return np.isfinite(low) & np.isfinite(high) & (high - low < 1e30)


@compiled
class ActionUnits:
    """An action without two finite bounds keeps the task's units."""

    batch: Batch
    centre: Array
    reach: Array
    low: Array
    high: Array

    def __init__(self, batch: Batch) -> None:
        space = batch.spaces.action
        low, high = space.low.astype(np.float64).ravel(), space.high.astype(np.float64).ravel()
        bounded = is_bounded(space)
        ends = np.where(bounded, [low, high], [[-1], [1]])
        self.batch, self.centre, self.reach, self.low, self.high = (
            batch,
            ends.mean(0),
            (ends[1] - ends[0]) / 2,
            low,
            high,
        )

    def from_task(self, actions: Array) -> Array:
        """Rows of actions. Discrete ones stay as they are."""
        if self.batch.spaces.action.kind != "continuous":
            return actions
        return ((actions - self.centre) / np.where(self.reach, self.reach, 1)).astype(np.float32)

    def to_task(self) -> None:
        """Convert the batch's actions in place, once the store has noted them."""
        for env in range(self.batch.size):
            action = self.batch.action[env]
            for i in range(len(action) if self.batch.asks[env] else 0):
                action[i] = clip(self.centre[i] + self.reach[i] * action[i], self.low[i], self.high[i])


@compiled
class Noise:
    """Standard normal noise for each environment, which can drift slowly: an Ornstein-Uhlenbeck process.

    Independent noise averages out in a task with inertia, and so explores little.
    """

    batch: Batch
    random: Random
    correlation: float
    values: Saved[Array]

    def __init__(self, batch: Batch, correlation: float, seed: int) -> None:
        self.batch, self.random, self.correlation = batch, Random(seed), correlation
        self.values = zeros(batch.action.shape)

    def advance(self, env: int) -> None:
        kept = self.correlation if self.batch.t[env] else 0.0
        values, fresh = self.values[env], math.sqrt(1 - kept * kept)
        for i in range(len(values)):
            values[i] = kept * values[i] + fresh * self.random.normal()
