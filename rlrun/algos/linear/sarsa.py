"""`algo=sarsa`."""

from dataclasses import dataclass

from rlrun.algos.linear.control import Behaviour, TracedControl, TracedControlSettings
from rlrun.algos.linear.learner import Kit, Rule
from rlrun.jit import compiled, kernel


@dataclass
class Settings(TracedControlSettings):
    """SARSA(λ): learns the values of the policy that it follows."""

    def rule(self, kit: Kit, chooser: Behaviour) -> Rule:
        return Sarsa(kit, self, chooser)


@compiled
class Sarsa(TracedControl):
    """δ = R + γ Q(S', A') − Q(S, A) (Sutton and Barto, sections 6.4 and 12.7)."""

    @kernel
    def learn(self) -> None:
        self.back_up(self.behaviour.taken())
