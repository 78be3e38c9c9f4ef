"""What the methods with an actor and a TD(λ) critic share."""

from dataclasses import dataclass

from rlrun.algos.linear.gradient import ActorSettings
from rlrun.algos.linear.learner import Kit
from rlrun.algos.linear.policies import Policy
from rlrun.algos.linear.td_lambda import TracedRule, TraceSettings


@dataclass
class CriticSettings(TraceSettings, ActorSettings):
    pass


class CriticRule(TracedRule):
    policy: Policy
    critic_lr: float

    def __init__(self, kit: Kit, settings: CriticSettings, policy: Policy) -> None:
        super().__init__(kit, settings, settings.gamma)
        self.policy, self.critic_lr = policy, settings.critic_lr / kit.norm
