"""`algo=a2c`: advantage actor-critic (Mnih et al., 2016), in step.

With one update for each rollout the probability ratio is 1, where `ppo`'s objective has the plain policy gradient.
"""

from dataclasses import dataclass

from rlrun.algos.actor_critic import ActorCritic, ActorCriticSettings
from rlrun.algos.agent import Agent, Supplies
from rlrun.settings import redefault

NO_CLIP = 1e6


@dataclass
class Settings(ActorCriticSettings):
    """Advantage actor-critic: one gradient step for each short rollout."""

    trainers = "sync", "async"

    rollout: int = redefault(ActorCriticSettings, "rollout", 8)
    lam: float = redefault(ActorCriticSettings, "lam", 1.0)
    normalize_advantages: bool = redefault(ActorCriticSettings, "normalize_advantages", False)

    def learner(self, supplies: Supplies) -> Agent:
        return ActorCritic(self, supplies, NO_CLIP)
