"""What the reward signals have in common."""

import math
from abc import ABC, abstractmethod
from dataclasses import replace

from rlrun.algos.agent import Supplies
from rlrun.jit import Array, Saved, compiled, derive_seed, f32, inline, kernel, zeros
from rlrun.nets.optimizers import Optimizer, OptimizerSettings
from rlrun.nets.parameters import Parameters
from rlrun.nets.shape import Shape
from rlrun.teaching.settings import RewardSettings
from rlrun.teaching.steps import Steps

FEATURES = 32
MOST_SURPRISE = 10.0
MEMORY = 20_000
"""About this many of the latest errors set the scale."""


class Signal(ABC):
    steps: Steps
    rewards: Array
    optimizer: Optimizer

    def __init__(self, settings: RewardSettings, supplies: Supplies, steps: Steps, shapes: list[Shape]) -> None:
        self.steps, self.rewards = steps, zeros(len(steps.obs))
        self.optimizer = Optimizer(OptimizerSettings(settings.lr), fresh(supplies, shapes), supplies.horizon)

    @abstractmethod
    def score(self, rows: int) -> None:
        """Fill `rewards` for the first rows of `steps`."""

    @abstractmethod
    def learn(self) -> float:
        """One gradient step on all rows of `steps`. Returns the loss."""


def for_signals(settings: RewardSettings, supplies: Supplies) -> Supplies:
    """Their networks see pictures and symbols as the policy's does."""
    plain = {"activation": "relu", "memory": "none", "precision": "float32", "layer_norm": False}
    return replace(supplies, net=replace(supplies.net, hidden=settings.hidden, **plain))  # type: ignore[arg-type]


def fresh(supplies: Supplies, shapes: list[Shape]) -> Parameters:
    """Weights keep the signal's variance, so that even an untrained network tells observations apart."""
    blocks = {name: block for shape in shapes for name, block in shape.blocks.items()}
    wide = {name: replace(b, spread=math.sqrt(6 / b.rows)) for name, b in blocks.items() if name.endswith("weight")}
    parameters = Parameters(blocks | wide, supplies.team)
    parameters.initialize(derive_seed(supplies.seed, next(iter(blocks))))
    return parameters


@inline
def squared_error(outputs: Array, targets: Array, gradient: Array, scale: float) -> float:
    """Half the sum of squares over `targets`. It writes that times `scale`'s gradient."""
    loss = f32(0)
    for i in range(len(targets)):
        error = outputs[i] - targets[i]
        gradient[i] = f32(scale) * error
        loss += f32(0.5) * error * error
    return loss


@compiled
class Surprise:
    """Errors over their recent root mean square, so that a strength means the same on any task.

    That is smoothed as a logarithm. Errors fall a thousandfold in learning, so the first would rule a plain mean.
    """

    log_scale: Saved[float]
    count: Saved[int]

    def __init__(self) -> None:
        self.log_scale, self.count = 0.0, 0

    def rescale(self, errors: Array) -> None:
        rows, squares = len(errors), 0.0
        for i in range(rows):
            squares += float(errors[i]) * errors[i]
        if squares > 0:
            self.count += rows
            weight = min(rows / min(self.count, MEMORY), 1.0)
            self.log_scale += weight * (math.log(squares / rows) / 2 - self.log_scale)
            shrink = math.exp(-self.log_scale)
            for i in range(rows):
                errors[i] = min(errors[i] * shrink, MOST_SURPRISE)


class Novelty(Signal):
    """Rewards the errors of a prediction."""

    surprise: Surprise

    def __init__(self, settings: RewardSettings, supplies: Supplies, steps: Steps, shapes: list[Shape]) -> None:
        super().__init__(settings, supplies, steps, shapes)
        self.surprise = Surprise()

    @abstractmethod
    def _errors(self, rows: int) -> float:
        """Put them in `rewards`, and write their mean's gradient. Returns that mean."""

    @kernel
    def score(self, rows: int) -> None:
        self._errors(rows)
        self.surprise.rescale(self.rewards[:rows])
