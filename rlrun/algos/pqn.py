"""`algo=pqn`: the parallelised Q-network (Gallici et al., 2025)."""

from dataclasses import dataclass

from rlrun.algos.agent import Agent, Supplies
from rlrun.algos.on_policy import EpochSettings
from rlrun.algos.rollout_q import RolloutQ, RolloutQSettings
from rlrun.settings import redefault


@dataclass
class Settings(EpochSettings, RolloutQSettings):
    """Q-learning from λ-returns, kept steady by layer normalisation instead of replay and a target network."""

    rollout: int = redefault(EpochSettings, "rollout", 32)
    lam: float = redefault(EpochSettings, "lam", 0.65)
    batch_size: int = redefault(EpochSettings, "batch_size", 64)

    def learner(self, supplies: Supplies) -> Agent:
        return RolloutQ(self, supplies, target_every=1)
