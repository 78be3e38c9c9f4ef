"""`algo=greedy_gq`."""

from dataclasses import dataclass

from rlrun.algos.linear.control import Behaviour, ControlSettings
from rlrun.algos.linear.correction import CorrectedRule, CorrectionSettings
from rlrun.algos.linear.learner import Kit, Rule
from rlrun.jit import compiled, kernel
from rlrun.settings import redefault


@dataclass
class Settings(CorrectionSettings, ControlSettings):
    """Q-learning with a gradient correction, which keeps it stable off-policy."""

    correction_lr: float = redefault(CorrectionSettings, "correction_lr", 0.001)

    def rule(self, kit: Kit, chooser: Behaviour) -> Rule:
        return GreedyGQ(kit, self, chooser)


@compiled
class GreedyGQ(CorrectedRule):
    """w ← w + α (δ x − γ (v · x) x'), where x' is of the best next action (Maei et al., 2010)."""

    behaviour: Behaviour

    def __init__(self, kit: Kit, settings: Settings, behaviour: Behaviour) -> None:
        super().__init__(kit, settings)
        self.behaviour = behaviour

    @kernel
    def learn(self) -> None:
        path, action, best = self.path, self.path.action[self.path.now], self.behaviour.best
        error, expected = self.errors(action, best)
        self.values.add(path.now, action, path.lr * error)
        self.values.add(path.following, best, -path.lr * path.discount * expected)
