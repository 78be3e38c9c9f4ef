"""`algo=lstd`."""

from dataclasses import dataclass

import numpy as np

from rlrun.algos.linear.learner import Kit, Rule
from rlrun.algos.linear.least_squares import LeastSquares, RegularizedSettings
from rlrun.jit import Array, Saved, compiled, kernel


@dataclass
class Settings(RegularizedSettings):
    """Least-squares TD(λ) prediction, solved whenever the weights are asked for."""

    def predictor(self, kit: Kit) -> Rule:
        return LSTD(kit, self)


@compiled
class LSTD(LeastSquares):
    """w = (A + ε I)⁻¹ (b + ε w₀), where w₀ is the first weights (Boyan, 2002)."""

    matrix: Saved[Array]
    vector: Saved[Array]

    def __init__(self, kit: Kit, settings: Settings) -> None:
        super().__init__(kit, settings)
        self.matrix = np.diag(np.full(kit.basis.size, settings.regularization))
        self.vector = settings.regularization * kit.values.flat

    @kernel
    def learn(self) -> None:
        self.trace()
        self.accumulate(self.matrix)
        self.traces.add_to(self.path.env, self.vector, self.path.reward[self.path.now])

    def export(self) -> Array:
        try:
            return np.linalg.solve(self.matrix, self.vector)[None]
        except np.linalg.LinAlgError:  # ε has been lost in rounding, and some features are redundant.
            return np.linalg.lstsq(self.matrix, self.vector)[0][None]
