"""What the replay learners have in common: their settings, their store, and when they update."""

from dataclasses import dataclass, replace

from rlrun.algos.agent import Agent, LearnerSettings, Need, Supplies
from rlrun.contract import Batch
from rlrun.jit import Saved, compiled, derive_seed, kernel
from rlrun.replay.ring import Ring
from rlrun.replay.store import Replay
from rlrun.settings import setting


@dataclass
class OffPolicySettings(LearnerSettings):
    uses = ("net", "replay", "normalize")

    n_step: int = setting(1, "Rewards in a target before it bootstraps.", least=1, most=10_000)
    batch_size: int = setting(64, "Rows in a gradient step.", least=1, most=2**24)
    learning_starts: int = setting(1000, "Transitions before the first update.", least=0)
    train_every: int = setting(1, "Transitions between rounds of updates.", least=1)
    updates: int = setting(1, "Gradient steps in a round.", least=1, most=10**9)
    target_every: int = setting(250, "Transitions between updates of the target network.", least=1)
    tau: float = setting(1.0, "The share of the way that the target network then moves.", above=0, most=1)

    def rows(self, width: int) -> int:
        return self.batch_size

    def store(self, supplies: Supplies) -> Replay:
        sampler = supplies.replay.sampler(self.batch_size, derive_seed(supplies.seed, "replay"), supplies.horizon)
        ring = Ring(supplies.batch, supplies.replay.capacity)
        return Replay(ring, sampler, supplies.encoder, self.batch_size, self.gamma, self.n_step, supplies.reward_scale)

    def needs(self, supplies: Supplies, steps: int) -> list[Need]:
        replay, batch = supplies.replay, supplies.batch
        size, filled = replay.bytes_needed(batch), replace(replay, capacity=min(replay.capacity, steps + batch.size))
        return [*super().needs(supplies, steps), Need("replay.capacity", size, filled.bytes_needed(batch) / size)]


@compiled
class Cadence:
    """Rounds of updates fall at multiples of `train_every` past `learning_starts`, however wide the batch is."""

    train_every: int
    target_every: int
    round_size: int
    due_at: Saved[int]  # The step of the round that is under way or comes next.
    done: Saved[int]  # Updates of that round.
    target_moves: Saved[int]

    def __init__(self, settings: OffPolicySettings) -> None:
        self.train_every, self.target_every, self.round_size = (
            settings.train_every,
            settings.target_every,
            settings.updates,
        )
        self.due_at = (settings.learning_starts // settings.train_every + 1) * settings.train_every
        self.done, self.target_moves = 0, self.due_at // settings.target_every

    def target_share(self, tau: float) -> float:
        """How far the target network moves before the next update: all the moves that have come due, as one."""
        moves = self.due_at // self.target_every - self.target_moves
        self.target_moves += moves
        return 1 - (1 - tau) ** float(moves) if moves else 0.0

    def count_update(self) -> None:
        self.done += 1
        if self.done == self.round_size:
            self.due_at, self.done = self.due_at + self.train_every, 0


class ReplayLearner(Agent):
    batch: Batch
    replay: Replay
    cadence: Cadence

    @kernel
    def observe(self) -> None:
        self.replay.note_outcomes()

    @kernel
    def wants_update(self) -> bool:
        return self.batch.steps >= self.cadence.due_at
