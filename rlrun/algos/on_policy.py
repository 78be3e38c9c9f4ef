"""What the rollout learners have in common: their settings and their store."""

from dataclasses import dataclass, replace

from rlrun.algos.agent import Agent, Need, ReturnSettings, Supplies
from rlrun.contract import Batch
from rlrun.contract.memory import Memory
from rlrun.jit import derive_seed, kernel
from rlrun.replay.rollout import Rollout, RolloutPlan, SequenceRollout
from rlrun.settings import setting


@dataclass
class OnPolicySettings(ReturnSettings):
    """One update for each rollout."""

    takes_signals = True

    rollout: int = setting(128, "Steps of each environment in a rollout.", least=1)
    lam: float = setting(0.95, "How far returns reach before they bootstrap, from 0 to 1.", least=0, most=1)

    def period(self, width: int) -> int:
        return self.rollout * width

    def plan(self, width: int) -> RolloutPlan:
        return RolloutPlan(self.period(width), self.period(width), 1, self.gamma, self.lam)

    def rows(self, supplies: Supplies) -> int:
        return self.plan(supplies.batch.envs).batch_size

    def store(self, supplies: Supplies, memory: Memory) -> Rollout:
        plan, seed = self.plan(supplies.batch.envs), derive_seed(supplies.seed, "minibatches")
        if memory.width:  # Each environment's share of a rollout is as far as a gradient can reach.
            plan = replace(plan, sequence=min(supplies.net.sequence, self.rollout, plan.batch_size))
        kind = SequenceRollout if memory.width else Rollout
        return kind(supplies.batch, supplies.encoder, supplies.reward_scale, plan, seed, memory)

    def needs(self, supplies: Supplies, steps: int) -> list[Need]:
        size = Rollout.bytes_needed(supplies.batch, self.period(supplies.batch.envs), self.memory_width(supplies))
        return [*super().needs(supplies, steps), Need("algo.rollout or env.num_envs", size, saved=1)]


@dataclass
class EpochSettings(OnPolicySettings):
    """Several passes over each rollout, in minibatches."""

    epochs: int = setting(4, "Passes over a rollout.", least=1)
    batch_size: int = setting(256, "Rows in a gradient step, or the whole rollout if that is less.", least=1)

    def plan(self, width: int) -> RolloutPlan:
        size = self.period(width)
        return RolloutPlan(size, min(self.batch_size, size), self.epochs, self.gamma, self.lam)


class RolloutLearner(Agent):
    batch: Batch
    rollout: Rollout

    @kernel
    def observe(self) -> None:
        self.rollout.note_outcomes()

    @kernel
    def wants_update(self) -> bool:
        return self.rollout.is_full()
