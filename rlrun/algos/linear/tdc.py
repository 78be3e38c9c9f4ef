"""`algo=tdc`."""

from dataclasses import dataclass

from rlrun.algos.linear.correction import CorrectedRule, CorrectionSettings
from rlrun.algos.linear.learner import Kit, Rule
from rlrun.algos.linear.prediction import SteppedPredictionSettings
from rlrun.jit import compiled, kernel
from rlrun.settings import redefault


@dataclass
class Settings(CorrectionSettings, SteppedPredictionSettings):
    """TD prediction with a gradient correction, which is stable off-policy."""

    lr: float = redefault(SteppedPredictionSettings, "lr", 0.005)

    def predictor(self, kit: Kit) -> Rule:
        return TDC(kit, self)


@compiled
class TDC(CorrectedRule):
    """w ← w + α ρ (δ x − γ x' (v · x)) (Sutton and Barto, section 11.7)."""

    @kernel
    def learn(self) -> None:
        path = self.path
        (error, expected), lr = self.errors(0, 0), path.lr * path.ratio[path.now]
        self.values.add(path.now, 0, lr * error)
        self.values.add(path.following, 0, -lr * path.discount * expected)
