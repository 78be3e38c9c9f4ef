"""`algo=nstep_q`: n-step Q-learning (Mnih et al., 2016), in step."""

from dataclasses import dataclass
from typing import Literal

from rlrun.algos.agent import Agent, Supplies
from rlrun.algos.rollout_q import RolloutQ, RolloutQSettings
from rlrun.settings import redefault, setting


@dataclass
class Settings(RolloutQSettings):
    """Q-learning from the returns to the end of each short rollout, with a target network."""

    trainers = "sync", "async"

    optimizer: Literal["adam", "rmsprop", "sgd"] = redefault(RolloutQSettings, "optimizer", "rmsprop")
    rollout: int = redefault(RolloutQSettings, "rollout", 5)
    lam: float = redefault(RolloutQSettings, "lam", 1.0)
    target_every: int = setting(1000, "Transitions between copies to the target network.", least=1)

    def learner(self, supplies: Supplies) -> Agent:
        return RolloutQ(self, supplies, self.target_every)
