"""Running normalisation of rewards."""

import math

import numpy as np

from rlrun.contract import Batch
from rlrun.jit import Array, Saved, compiled, kernel, zeros

INHERITED_STEPS = 10_000
"""An inherited scale weighs as much as this many."""


@compiled
class RewardScale:
    """Keeps `scale` at one over the root mean square of the discounted sum of an episode's rewards so far.

    The deviation of those sums, which is the usual choice, is 0 for a task that pays a constant in each episode.
    """

    batch: Batch
    gamma: float
    scale: Saved[Array]
    sums: Saved[Array]
    squares: Saved[float]
    count: Saved[int]

    def __init__(self, batch: Batch, gamma: float, scale: Array) -> None:
        self.batch, self.gamma, self.scale = batch, gamma, scale
        self.sums, self.squares, self.count = zeros(batch.size, np.float64), 0.0, 0

    def start_at(self, scale: float) -> None:
        """That of another run, whose critic this one has."""
        self.scale[0], self.count, self.squares = scale, INHERITED_STEPS, INHERITED_STEPS / scale**2

    def before_step(self) -> None:
        for env in range(self.batch.size):
            if self.batch.t[env] == 0:
                self.sums[env] = 0

    @kernel
    def after_step(self) -> bool:
        for env in range(self.batch.size):
            if self.batch.completes[env]:
                self.sums[env] = self.gamma * self.sums[env] + self.batch.taught_reward(env)
                self.squares += self.sums[env] * self.sums[env]
                self.count += 1
        if self.squares > 0:
            self.scale[0] = math.sqrt(self.count / self.squares)
        return False
