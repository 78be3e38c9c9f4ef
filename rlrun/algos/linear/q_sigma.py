"""`algo=q_sigma`."""

from dataclasses import dataclass

import numpy as np

from rlrun.algos.agent import Supplies
from rlrun.algos.linear.control import Behaviour, ControlRule, ControlSettings
from rlrun.algos.linear.learner import Kit, Rule
from rlrun.jit import Array, Saved, compiled, kernel, zeros
from rlrun.settings import setting


@dataclass
class Settings(ControlSettings):
    """n-step Q(σ), which lies between n-step SARSA and tree backup."""

    history_keys = "algo.n_step"

    n_step: int = setting(3, "Rewards in a return, before it takes a value.", least=1, most=10_000)
    sigma: float = setting(0.5, "1 samples each next action, as SARSA does, and 0 takes their mean.", least=0, most=1)

    def depth(self, supplies: Supplies) -> int:
        return self.n_step + 1

    def rule(self, kit: Kit, chooser: Behaviour) -> Rule:
        return QSigma(kit, self, chooser)


@compiled
class QSigma(ControlRule):
    """Q(S, A) moves toward G, which is Q at the horizon, and before that (De Asis et al., 2018):

    G = R + γ [σ G' + (1 − σ) (Σ π(a | S') Q(S', a) + π(A' | S') (G' − Q(S', A')))]
    """

    sigma: float
    gamma: float
    waiting: Saved[Array]  # Each environment's steps that are not yet learned from.
    # For each row, the bracket is rest + share G', by the values at the time.
    rest: Saved[Array]
    share: Saved[Array]

    def __init__(self, kit: Kit, settings: Settings, behaviour: Behaviour) -> None:
        super().__init__(kit, behaviour)
        self.sigma, self.gamma, self.waiting = settings.sigma, settings.gamma, zeros(kit.batch.size, np.int64)
        self.rest, self.share = (zeros(len(kit.path.action), np.float64) for _ in range(2))

    def begin(self, env: int) -> None:
        self.waiting[env] = 0

    @kernel
    def learn(self) -> None:
        path, behaviour, sigma = self.path, self.behaviour, self.sigma
        chance = behaviour.chances[path.action[path.following]]
        self.rest[path.following] = (1 - sigma) * (behaviour.expected() - chance * behaviour.taken())
        self.share[path.following] = sigma + (1 - sigma) * chance
        self.waiting[path.env] += 1
        while self.waiting[path.env] > (0 if path.ends else path.depth - 2):
            row = path.back(self.waiting[path.env])
            error = self._return(self.waiting[path.env]) - self.values.value(row, path.action[row])
            self.values.add(row, path.action[row], path.lr * error)
            path.note(error)
            self.waiting[path.env] -= 1

    def _return(self, steps: int) -> float:
        path, total, discount = self.path, self.behaviour.taken(), self.path.discount
        for step in range(steps):
            following = path.back(step)
            total = path.reward[path.back(step + 1)] + discount * (self.rest[following] + self.share[following] * total)
            discount = self.gamma
        return total
