"""`algo=gtd2`."""

from dataclasses import dataclass

from rlrun.algos.linear.correction import CorrectedRule, CorrectionSettings
from rlrun.algos.linear.learner import Kit, Rule
from rlrun.algos.linear.prediction import SteppedPredictionSettings
from rlrun.jit import compiled, kernel
from rlrun.settings import redefault


@dataclass
class Settings(CorrectionSettings, SteppedPredictionSettings):
    """Gradient TD prediction, which is stable off-policy."""

    lr: float = redefault(SteppedPredictionSettings, "lr", 0.005)

    def predictor(self, kit: Kit) -> Rule:
        return GTD2(kit, self)


@compiled
class GTD2(CorrectedRule):
    """w ← w + α ρ (x − γ x') (v · x) (Sutton and Barto, section 11.7)."""

    @kernel
    def learn(self) -> None:
        path = self.path
        step = path.lr * path.ratio[path.now] * self.errors(0, 0)[1]
        self.values.add(path.now, 0, step)
        self.values.add(path.following, 0, -path.discount * step)
