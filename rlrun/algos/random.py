"""`algo=random`: the baseline that any learner should beat."""

from dataclasses import dataclass

import numpy as np

from rlrun.algos.agent import Agent, AlgorithmSettings, Supplies
from rlrun.algos.choices import random_choice
from rlrun.algos.continuous import is_bounded
from rlrun.contract import Batch
from rlrun.jit import Array, Random, compiled, kernel
from rlrun.jit.maths import clip


@dataclass
class Settings(AlgorithmSettings):
    """Takes every legal action equally often, and learns nothing."""

    def learner(self, supplies: Supplies) -> Agent:
        return RandomAgent(supplies.batch)


@compiled
class RandomAgent(Agent):
    """An action depends only on the episode's seed and its time, so an episode is the same in a batch of any width."""

    batch: Batch
    random: Random
    counts: Array
    low: Array
    high: Array
    bounded: Array

    def __init__(self, batch: Batch) -> None:
        space = batch.spaces.action
        self.batch, self.random, self.counts = batch, Random(0), space.counts
        self.bounded = is_bounded(space)
        self.low, self.high = space.low.astype(np.float64).ravel(), space.high.astype(np.float64).ravel()

    @kernel
    def act(self) -> None:
        batch = self.batch
        for env in range(batch.size):
            if batch.asks[env]:
                self.random.restart(batch.episode_seed[env], 1 + batch.t[env])
                if len(self.counts):
                    self._choose(batch.action[env], batch.legal[env])
                else:
                    self._draw(batch.action[env])

    def _choose(self, action: Array, legal: Array) -> None:
        for branch in range(len(self.counts)):
            action[branch] = random_choice(self.random, self.counts[branch], legal)
            legal = legal[self.counts[branch] :]

    def _draw(self, action: Array) -> None:
        """Uniform between finite bounds, and otherwise a standard normal held to them."""
        for i in range(len(action)):
            low, high = self.low[i], self.high[i]
            action[i] = self.random.uniform(low, high) if self.bounded[i] else clip(self.random.normal(), low, high)
