"""`algo=ilstd`."""

from dataclasses import dataclass

import numpy as np

from rlrun.algos.linear.learner import Kit, Rule
from rlrun.algos.linear.least_squares import LeastSquares, LeastSquaresSettings
from rlrun.algos.linear.prediction import SteppedPredictionSettings
from rlrun.jit import Array, Saved, compiled, kernel, zeros
from rlrun.settings import redefault, setting


@dataclass
class Settings(LeastSquaresSettings, SteppedPredictionSettings):
    """Incremental least-squares TD(λ) prediction, which mends the few weights that are most wrong."""

    lr: float = redefault(SteppedPredictionSettings, "lr", 0.3)
    coordinates: int = setting(1, "The weights that are mended at each step.", least=1, most=10_000)

    def predictor(self, kit: Kit) -> Rule:
        return IncrementalLSTD(kit, self)


@compiled
class IncrementalLSTD(LeastSquares):
    """Keeps μ = b − A w. Where it is largest, w ← w + α μ / t after t steps (Geramifard et al., 2006)."""

    matrix: Saved[Array]
    residual: Saved[Array]
    steps: Saved[int]
    coordinates: int

    def __init__(self, kit: Kit, settings: Settings) -> None:
        super().__init__(kit, settings)
        self.matrix, self.residual = zeros((kit.basis.size,) * 2, np.float64), zeros(kit.basis.size, np.float64)
        self.steps, self.coordinates = 0, settings.coordinates

    @kernel
    def learn(self) -> None:
        residual = self.residual
        self.trace()
        self.accumulate(self.matrix)
        self.traces.add_to(self.path.env, residual, self.error())
        self.steps += 1
        for _ in range(self.coordinates):
            worst = 0
            for index in range(len(residual)):
                worst = index if abs(residual[index]) > abs(residual[worst]) else worst
            step = self.path.rate * residual[worst] / self.steps
            self.values.flat[worst] += step
            for index in range(len(residual)):
                residual[index] -= step * self.matrix[index, worst]
