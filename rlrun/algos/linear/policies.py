"""Policies whose parameters, the *preferences*, are linear in the features.

So the gradient of log π(A | S) is the features times one slope for each preference.
"""

import math
from abc import abstractmethod

import numpy as np

from rlrun.algos.agent import Weights
from rlrun.algos.choices import best_choice
from rlrun.algos.continuous import ActionUnits
from rlrun.algos.linear.chances import draw, softmax
from rlrun.algos.linear.learner import Chooser, Kit
from rlrun.jit import Array, Random, compiled, copy, inline, kernel, zeros
from rlrun.jit.maths import clip
from rlrun.linear.features import Linear

LOG_SPREAD = 2.0
"""How far the log of a Gaussian's deviation can move. Its gradient grows without bound as it shrinks."""
EDGE = 1e-9


class Policy(Chooser):
    preferences: Linear
    outputs: Array
    slopes: Array

    def __init__(self, kit: Kit, preferences: Linear) -> None:
        self.path, self.random, self.preferences, self.looks_ahead = kit.path, kit.random, preferences, False
        self.outputs, self.slopes = (zeros(len(preferences.weights), np.float64) for _ in range(2))

    def weigh(self, row: int) -> None:
        for i in range(len(self.outputs)):
            self.outputs[i] = self.preferences.value(row, i)
            self.path.watch(self.outputs[i])

    @abstractmethod
    def differentiate(self, row: int) -> None:
        """Fill `slopes`, for the row's action."""

    def ascend(self, row: int, amount: float) -> None:
        """θ ← θ + amount ∇ log π(A | S)"""
        self.differentiate(row)
        for i in range(len(self.slopes)):
            self.preferences.add(row, i, amount * self.slopes[i])

    def export(self) -> Weights:
        return {"preferences": self.preferences.export()}

    def load(self, weights: Weights) -> None:
        self.preferences.weights[:] = weights["preferences"]


@compiled
class Softmax(Policy):
    chances: Array

    def __init__(self, kit: Kit, preferences: Linear) -> None:
        super().__init__(kit, preferences)
        self.chances = zeros(len(self.outputs), np.float64)

    @kernel
    def assess(self, row: int) -> None:
        self.weigh(row)
        softmax(self.outputs, 1.0, self.path.legal[row], self.chances)

    def explore(self, row: int) -> None:
        self.assess(row)
        self.path.action[row] = draw(self.chances, self.path.legal[row], self.random)

    def exploit(self, row: int) -> None:
        self.assess(row)
        self.path.action[row] = best_choice(self.outputs, len(self.outputs), self.path.legal[row])

    @kernel
    def differentiate(self, row: int) -> None:
        self.assess(row)
        for action in range(len(self.slopes)):
            self.slopes[action] = (action == self.path.action[row]) - self.chances[action]


class Continuous(Policy):
    """Each axis of the action has two neighbouring preferences."""

    units: ActionUnits

    def __init__(self, kit: Kit, preferences: Linear) -> None:
        super().__init__(kit, preferences)
        self.units = ActionUnits(kit.batch)

    def emit(self, row: int, action: Array) -> None:
        copy(action, self.path.controls[row])

    def finish(self) -> None:
        self.units.to_task()


@compiled
class Gaussian(Continuous):
    """The preferences are the mean, and the log of the deviation over its first value, softly held to ±2."""

    deviation: float

    def __init__(self, kit: Kit, preferences: Linear, deviation: float) -> None:
        super().__init__(kit, preferences)
        self.deviation = deviation

    def _spread(self, axis: int) -> tuple[float, float]:
        """The deviation, and the slope of its log."""
        held = math.tanh(self.outputs[2 * axis + 1] / LOG_SPREAD)
        return self.deviation * math.exp(LOG_SPREAD * held), 1 - held * held

    @kernel
    def explore(self, row: int) -> None:
        self.exploit(row)
        for axis in range(self.path.controls.shape[1]):
            self.path.controls[row, axis] += self._spread(axis)[0] * self.random.normal()

    def exploit(self, row: int) -> None:
        self.weigh(row)
        for axis in range(self.path.controls.shape[1]):
            self.path.controls[row, axis] = self.outputs[2 * axis]

    @kernel
    def differentiate(self, row: int) -> None:
        self.weigh(row)
        for axis in range(self.path.controls.shape[1]):
            deviation, slope = self._spread(axis)
            surprise = (self.path.controls[row, axis] - self.outputs[2 * axis]) / deviation
            self.slopes[2 * axis], self.slopes[2 * axis + 1] = surprise / deviation, (surprise * surprise - 1) * slope


@inline
def _digamma(x: float) -> float:
    """For x from 1 up, to 1e-9: a recurrence, and then the asymptotic series."""
    total = 0.0
    while x < 8:
        total, x = total - 1 / x, x + 1
    square = 1 / (x * x)
    return total + math.log(x) - 0.5 / x - square * (1 / 12 - square * (1 / 120 - square / 252))


@inline
def _gamma_variate(shape: float, random: Random) -> float:
    """For a shape from 1 up (Marsaglia and Tsang, 2000). NaN ends the loop."""
    scale = shape - 1 / 3
    while True:
        normal = random.normal()
        root = 1 + normal / math.sqrt(9 * scale)
        cube = root * root * root
        bound = 0.5 * normal * normal + scale * (1 - cube + math.log(abs(cube)))
        if not (cube <= 0 or math.log(1 - random.random()) > bound):
            return scale * cube


@compiled
class Beta(Continuous):
    """Its two shapes are 1 + softplus of the preferences, so no action leaves the bounds (Chou et al., 2017)."""

    def _shape(self, index: int) -> float:
        output = self.outputs[index]
        return 1 + max(output, 0.0) + math.log1p(math.exp(-abs(output)))

    @kernel
    def explore(self, row: int) -> None:
        self.weigh(row)
        for axis in range(self.path.controls.shape[1]):
            up = _gamma_variate(self._shape(2 * axis), self.random)
            down = _gamma_variate(self._shape(2 * axis + 1), self.random)
            self.path.controls[row, axis] = clip((up - down) / (up + down), EDGE - 1, 1 - EDGE)

    def exploit(self, row: int) -> None:
        """The mean."""
        self.weigh(row)
        for axis in range(self.path.controls.shape[1]):
            up, down = self._shape(2 * axis), self._shape(2 * axis + 1)
            self.path.controls[row, axis] = (up - down) / (up + down)

    @kernel
    def differentiate(self, row: int) -> None:
        self.weigh(row)
        for i in range(len(self.slopes)):
            share = (1 + (1 - 2 * (i & 1)) * self.path.controls[row, i >> 1]) / 2
            own, other = self._shape(i), self._shape(i ^ 1)
            by_shape = math.log(share) - _digamma(own) + _digamma(own + other)
            self.slopes[i] = by_shape / (1 + math.exp(-self.outputs[i]))
