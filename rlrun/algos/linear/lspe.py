"""`algo=lspe`."""

from dataclasses import dataclass

import numpy as np

from rlrun.algos.linear.learner import Kit, Rule
from rlrun.algos.linear.least_squares import Inverse, LeastSquares, RegularizedSettings
from rlrun.algos.linear.prediction import SteppedPredictionSettings
from rlrun.jit import Array, Saved, add_scaled, compiled, kernel, zeros
from rlrun.linear.features import inner
from rlrun.settings import redefault


@dataclass
class Settings(RegularizedSettings, SteppedPredictionSettings):
    """Least-squares policy evaluation, λ-LSPE: repeated regression on the targets of TD(λ)."""

    lr: float = redefault(SteppedPredictionSettings, "lr", 0.5)

    def predictor(self, kit: Kit) -> Rule:
        return LSPE(kit, self)


@compiled
class LSPE(LeastSquares):
    """w ← w + α (ε I + Σ x xᵀ)⁻¹ (b − A w) (Nedić and Bertsekas, 2003)."""

    matrix: Saved[Array]
    vector: Saved[Array]
    inverse: Inverse
    residual: Array

    def __init__(self, kit: Kit, settings: Settings) -> None:
        super().__init__(kit, settings)
        size = kit.basis.size
        self.matrix, self.vector, self.residual = (zeros(shape, np.float64) for shape in ((size, size), size, size))
        self.inverse = Inverse(size, settings.regularization)

    @kernel
    def learn(self) -> None:
        path, inverse, weights = self.path, self.inverse, self.values.flat
        self.error()
        self.trace()
        self.accumulate(self.matrix)
        self.traces.add_to(path.env, self.vector, path.reward[path.now])
        for index in range(len(weights)):
            inverse.left[index] = inverse.right[index] = self.features.dot(path.now, inverse.columns[index])
            self.residual[index] = self.vector[index] - inner(self.matrix[index], weights)
        inverse.update(1 + self.features.dot(path.now, inverse.left))
        for index in range(len(weights)):
            add_scaled(weights, inverse.columns[index], path.rate * self.residual[index])
