"""`algo=td`."""

from dataclasses import dataclass

from rlrun.algos.linear.learner import Kit, Rule
from rlrun.algos.linear.prediction import SteppedPredictionSettings
from rlrun.algos.linear.td_lambda import TracedRule, TraceSettings
from rlrun.jit import compiled, kernel


@dataclass
class Settings(TraceSettings, SteppedPredictionSettings):
    """Semi-gradient TD(λ) prediction. Off-policy it can diverge."""

    def predictor(self, kit: Kit) -> Rule:
        return TD(kit, self, self.gamma)


@compiled
class TD(TracedRule):
    """δ = R + γ v(S') − v(S) (Sutton and Barto, sections 12.2, 12.5 and 12.9)."""

    @kernel
    def learn(self) -> None:
        self.td.update_state(self.path.lr)
