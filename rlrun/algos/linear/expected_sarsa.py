"""`algo=expected_sarsa`."""

from dataclasses import dataclass

from rlrun.algos.linear.control import Behaviour, TracedControl, TracedControlSettings
from rlrun.algos.linear.learner import Kit, Rule
from rlrun.jit import compiled, kernel


@dataclass
class Settings(TracedControlSettings):
    """SARSA(λ) with the mean over the next action in place of a sample."""

    def rule(self, kit: Kit, chooser: Behaviour) -> Rule:
        return ExpectedSarsa(kit, self, chooser)


@compiled
class ExpectedSarsa(TracedControl):
    """δ = R + γ Σ π(a | S') Q(S', a) − Q(S, A) (Sutton and Barto, sections 6.6 and 12.9)."""

    @kernel
    def learn(self) -> None:
        self.back_up(self.behaviour.expected())
