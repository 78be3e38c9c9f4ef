"""`algo=mc`."""

from dataclasses import dataclass

from rlrun.algos.linear.episodic import EpisodicRule, EpisodicSettings
from rlrun.algos.linear.learner import Kit, Rule
from rlrun.algos.linear.prediction import SteppedPredictionSettings
from rlrun.jit import compiled


@dataclass
class Settings(EpisodicSettings, SteppedPredictionSettings):
    """Gradient Monte Carlo prediction, from every visit."""

    def predictor(self, kit: Kit) -> Rule:
        return MonteCarlo(kit, self.gamma)


@compiled
class MonteCarlo(EpisodicRule):
    """w ← w + α (G − w · x) x (Sutton and Barto, sections 5.9 and 9.3)."""

    def learn_return(self, row: int, total: float) -> None:
        self.fit(row, total, self.path.lr)
