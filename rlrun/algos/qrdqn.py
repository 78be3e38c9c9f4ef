"""`algo=qrdqn`: deep Q-learning of the return's quantiles. All but the loss is `dqn`."""

from dataclasses import dataclass

import numpy as np

from rlrun.algos.agent import Agent, Supplies
from rlrun.algos.dqn import DQN, DeepQSettings
from rlrun.jit import Array, compiled, f32, fill, kernel, zeros
from rlrun.jit.maths import clip, dot
from rlrun.nets.network import Network
from rlrun.replay.store import Sample
from rlrun.settings import setting


@dataclass
class Settings(DeepQSettings):
    """Quantile-regression DQN, which learns the distribution of the return."""

    quantiles: int = setting(16, "Quantiles for each action.", least=1, most=10_000)
    kappa: float = setting(1.0, "The error at which the loss turns from quadratic to linear.", least=1e-6)

    @property
    def atoms(self) -> int:
        return self.quantiles

    def learner(self, supplies: Supplies) -> Agent:
        return DQN(self, supplies, QuantileHuber(self.quantiles, self.kappa, self.rows(supplies)))


@compiled
class QuantileHuber:
    """Dabney et al. (2018): sum_i mean_j |tau_i - [u < 0]| Huber(u) / kappa, where u = target_j - quantile_i.

    Quantile i stands at tau_i = (i + 1/2) / N. The arrays are [quantile, row], so that the inner loop is the long one.
    """

    kappa: np.float32
    quantiles: Array
    targets: Array
    slopes: Array

    def __init__(self, count: int, kappa: float, rows: int) -> None:
        self.kappa = np.float32(kappa)
        self.quantiles, self.targets, self.slopes = zeros((count, rows)), zeros((count, rows)), zeros(rows)

    @kernel
    def differentiate(self, sample: Sample, q: Network, target: Network, next_actions: Array) -> float:
        count, rows = self.quantiles.shape
        for row in range(rows):
            taken, following = (
                q.outputs[row, sample.action[row, 0] * count :],
                target.outputs[sample.next_rows[row], next_actions[row] * count :],
            )
            for i in range(count):
                self.quantiles[i, row] = taken[i]
                self.targets[i, row] = sample.reward[row] + sample.discount[row] * following[i]

        scale = f32(1 / (count * self.kappa))
        fill(sample.error, 0)
        for i in range(count):
            fill(self.slopes, 0)
            for j in range(count):
                self._add_pair(f32((i + 0.5) / count), self.quantiles[i], self.targets[j], scale, sample.error)
            for row in range(rows):
                slope = self.slopes[row] * sample.weight[row] * f32(1 / rows)
                q.output_gradient[row, sample.action[row, 0] * count + i] = slope
        return dot(sample.error, sample.weight) / f32(rows)

    def _add_pair(self, tau: float, quantile: Array, target: Array, scale: float, losses: Array) -> None:
        kappa, under, over = f32(self.kappa), scale * tau, scale * (f32(1) - tau)
        for row in range(len(losses)):
            u = target[row] - quantile[row]
            held = clip(u, -kappa, kappa)
            pull = held * (over if u < f32(0) else under)
            self.slopes[row] -= pull
            losses[row] += pull * (u - f32(0.5) * held)
