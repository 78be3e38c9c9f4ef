"""`algo=reinforce`."""

from dataclasses import dataclass

from rlrun.algos.linear.episodic import EpisodicRule, EpisodicSettings
from rlrun.algos.linear.gradient import GradientSettings
from rlrun.algos.linear.learner import Kit, Rule
from rlrun.algos.linear.policies import Policy
from rlrun.jit import compiled
from rlrun.settings import redefault, setting


@dataclass
class Settings(EpisodicSettings, GradientSettings):
    """The Monte Carlo policy gradient, with or without a baseline."""

    lr: float = redefault(GradientSettings, "lr", 0.003)
    critic_lr: float = redefault(GradientSettings, "critic_lr", 0.02)
    baseline: bool = setting(True, "Take the state's value off each return. It is learned anyway, for time limits.")

    def rule(self, kit: Kit, chooser: Policy) -> Rule:
        return Reinforce(kit, self, chooser)


@compiled
class Reinforce(EpisodicRule):
    """θ ← θ + α (G − v(S)) ∇ log π(A | S) (Williams, 1992)."""

    policy: Policy
    critic_lr: float
    baseline: bool

    def __init__(self, kit: Kit, settings: Settings, policy: Policy) -> None:
        super().__init__(kit, settings.gamma)
        self.policy, self.critic_lr, self.baseline = policy, settings.critic_lr / kit.norm, settings.baseline

    def learn_return(self, row: int, total: float) -> None:
        advantage = self.fit(row, total, self.critic_lr)
        self.policy.ascend(row, self.path.lr * (advantage if self.baseline else total))
