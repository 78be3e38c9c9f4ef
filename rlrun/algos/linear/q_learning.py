"""`algo=q_learning`."""

from dataclasses import dataclass

from rlrun.algos.linear.control import Behaviour, TracedControl, TracedControlSettings
from rlrun.algos.linear.learner import Kit, Rule
from rlrun.jit import compiled, kernel


@dataclass
class Settings(TracedControlSettings):
    """Q-learning, and with algo.lam Watkins's Q(λ)."""

    def rule(self, kit: Kit, chooser: Behaviour) -> Rule:
        return QLearning(kit, self, chooser)


@compiled
class QLearning(TracedControl):
    """δ = R + γ max Q(S', a) − Q(S, A). An action that is not greedy cuts the trace (Watkins, 1989)."""

    @kernel
    def learn(self) -> None:
        self.back_up(self.behaviour.top())
        if self.behaviour.taken() < self.behaviour.top():
            self.td.forget(self.path.env)
