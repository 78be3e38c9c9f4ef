"""The value error, where a task's model gives the true values."""

import math
from dataclasses import dataclass

from rlrun.algos.linear.learner import Rule
from rlrun.contract import Batch, Space, Spaces
from rlrun.jit import Array, Saved, compiled, kernel
from rlrun.linear.basis import Basis
from rlrun.linear.features import Features
from rlrun.linear.sensor import Sensor


@dataclass(frozen=True)
class Truth:
    """The states that the behaviour can visit, and the policy's value in each."""

    states: Array
    values: Array


def batch_of(spaces: Spaces, states: Array) -> Batch:
    assert isinstance(spaces.obs, Space)
    batch = Batch(spaces, len(states))
    batch.obs[:, 0], batch.asks[:] = states + spaces.obs.low, True
    return batch


@compiled
class Gauge:
    features: Features
    values: Array

    def __init__(self, truth: Truth, basis: Basis, spaces: Spaces) -> None:
        sensor = Sensor(basis, batch_of(spaces, truth.states), len(truth.states))
        for state in range(len(truth.states)):
            sensor.see(state, False, state)
        self.features, self.values = sensor.features, truth.values

    @kernel
    def error(self, weights: Array) -> float:
        """The root of the mean squared error, with each state weighing the same."""
        total = 0.0
        for state in range(len(self.values)):
            miss = self.features.dot(state, weights) - self.values[state]
            total += miss * miss
        return math.sqrt(total / len(self.values))


@compiled
class Gauged(Rule):
    """A rule whose value error is taken at the end of each episode."""

    rule: Rule
    gauge: Gauge
    total: Saved[float]
    episodes: Saved[int]

    def __init__(self, rule: Rule, gauge: Gauge) -> None:
        self.path, self.values, self.rule, self.gauge = rule.path, rule.values, rule, gauge
        self.total, self.episodes = 0.0, 0

    def begin(self, env: int) -> None:
        self.rule.begin(env)

    def learn(self) -> None:
        self.rule.learn()
        if self.path.ends:
            self.total += self.gauge.error(self.values.flat)
            self.episodes += 1

    def scores(self) -> dict[str, float]:
        return {"mean_value_error": self.total / self.episodes} if self.episodes else {}
