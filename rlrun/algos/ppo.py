"""`algo=ppo`: proximal policy optimisation (Schulman et al., 2017)."""

from dataclasses import dataclass

from rlrun.algos.actor_critic import ActorCritic, ActorCriticSettings
from rlrun.algos.agent import Agent, Supplies
from rlrun.algos.on_policy import EpochSettings
from rlrun.settings import redefault, setting


@dataclass
class Settings(EpochSettings, ActorCriticSettings):
    """Proximal policy optimisation: several passes over each rollout, with a clipped objective."""

    max_grad_norm: float | None = redefault(ActorCriticSettings, "max_grad_norm", 0.5)
    epochs: int = redefault(EpochSettings, "epochs", 10)
    clip: float = setting(0.2, "How far an action's probability ratio may move and still be rewarded.", above=0)

    def learner(self, supplies: Supplies) -> Agent:
        return ActorCritic(self, supplies, self.clip)
