"""`algo=recursive_lstd`."""

from dataclasses import dataclass

from rlrun.algos.linear.learner import Kit, Rule
from rlrun.algos.linear.least_squares import Inverse, LeastSquares, RegularizedSettings
from rlrun.jit import add_scaled, compiled, fill, kernel


@dataclass
class Settings(RegularizedSettings):
    """Least-squares TD(λ) prediction that keeps the inverse, so its weights are always current."""

    def predictor(self, kit: Kit) -> Rule:
        return RecursiveLSTD(kit, self)


@compiled
class RecursiveLSTD(LeastSquares):
    """With C = (A + ε I)⁻¹ before the step: w ← w + δ C z / (1 + (x − γ x') · C z) (Xu et al., 2002)."""

    inverse: Inverse

    def __init__(self, kit: Kit, settings: Settings) -> None:
        super().__init__(kit, settings)
        self.inverse = Inverse(kit.basis.size, settings.regularization)

    @kernel
    def learn(self) -> None:
        inverse, env = self.inverse, self.path.env
        self.trace()
        fill(inverse.left, 0.0)
        for number in range(self.traces.live(env)):
            index, trace = self.traces.entry(env, number)
            add_scaled(inverse.left, inverse.columns[index], trace)
        for index in range(len(inverse.right)):
            inverse.right[index] = self.change(inverse.columns[index])
        denominator = 1 + self.change(inverse.left)
        add_scaled(self.values.flat, inverse.left, self.error() / denominator)
        inverse.update(denominator)
