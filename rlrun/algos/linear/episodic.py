"""What the Monte Carlo methods share: they wait for an episode's returns."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from rlrun.algos.agent import Supplies
from rlrun.algos.linear.learner import Kit, Rule
from rlrun.jit import Array, Saved, kernel, zeros
from rlrun.settings import setting


@dataclass
class EpisodicSettings:
    history_keys: ClassVar[str] = "algo.longest"

    longest: int = setting(
        10_000, "The most steps to wait. There, and at a time limit, a return ends with the state's value.", least=1
    )

    def depth(self, supplies: Supplies) -> int:
        return min(self.longest, supplies.batch.max_steps) + 1


class EpisodicRule(Rule):
    """G = ρ (R + γ G') for each step, and then an update for each in order."""

    gamma: float
    waiting: Saved[Array]
    returns: Array

    def __init__(self, kit: Kit, gamma: float) -> None:
        self.path, self.values, self.gamma = kit.path, kit.values, gamma
        self.waiting, self.returns = zeros(kit.batch.size, np.int64), zeros(kit.path.depth, np.float64)

    def begin(self, env: int) -> None:
        self.waiting[env] = 0

    @abstractmethod
    def learn_return(self, row: int, total: float) -> None: ...

    @kernel
    def learn(self) -> None:
        path = self.path
        self.waiting[path.env] += 1
        steps = self.waiting[path.env]
        if path.ends or steps == path.depth - 1:
            onward = path.discount * self.values.value(path.following, 0)
            for age in range(1, steps + 1):
                self.returns[age] = path.ratio[path.back(age)] * (path.reward[path.back(age)] + onward)
                onward = self.gamma * self.returns[age]
            for age in range(steps, 0, -1):
                self.learn_return(path.back(age), self.returns[age])
            self.waiting[path.env] = 0

    def fit(self, row: int, total: float, lr: float) -> float:
        """w ← w + α (G − w · x) x. Returns the bracket."""
        error = total - self.values.value(row, 0)
        self.values.add(row, 0, lr * error)
        self.path.note(error)
        return error
