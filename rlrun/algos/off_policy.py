"""What the replay learners have in common: their settings, their store, and when they update."""

from dataclasses import dataclass, replace

from rlrun.algos.agent import Agent, Need, ReturnSettings, Supplies
from rlrun.contract import Batch
from rlrun.contract.memory import Memory
from rlrun.jit import Saved, compiled, derive_seed, kernel
from rlrun.replay.linked import LinkedRing
from rlrun.replay.ring import Ring
from rlrun.replay.store import Replay, Sampler, Store
from rlrun.settings import setting


@dataclass
class OffPolicySettings(ReturnSettings):
    uses = ("net", "replay", "normalize")
    takes_signals = takes_prefill = True

    n_step: int = setting(1, "Rewards in a target before it bootstraps.", least=1, most=10_000)
    batch_size: int = setting(64, "Rows in a gradient step.", least=1, most=2**24)
    learning_starts: int = setting(1000, "Transitions before the first update.", least=0)
    train_every: int = setting(1, "Transitions between rounds of updates.", least=1)
    updates: int = setting(1, "Gradient steps in a round.", least=1, most=10**9)
    target_every: int = setting(250, "Transitions between updates of the target network.", least=1)
    tau: float = setting(1.0, "The share of the way that the target network then moves.", above=0, most=1)

    def rows(self, supplies: Supplies) -> int:
        return self.batch_size

    def sampler(self, supplies: Supplies, picks: int) -> Sampler:
        return supplies.replay.sampler(picks, derive_seed(supplies.seed, "replay"), supplies.horizon)

    def store(self, supplies: Supplies, memory: Memory) -> Store:
        ring = _ring_class(supplies)(supplies.batch, supplies.replay.capacity, memory)
        sampler = self.sampler(supplies, self.batch_size)
        return Replay(ring, sampler, supplies.encoder, self.batch_size, self.gamma, self.n_step, supplies.reward_scale)

    def needs(self, supplies: Supplies, steps: int) -> list[Need]:
        def size(capacity: int) -> int:
            ring = _ring_class(supplies).bytes_needed(supplies.batch, capacity, self.memory_width(supplies))
            return ring + replace(supplies.replay, capacity=capacity).sampler_bytes()

        whole, filled = size(supplies.replay.capacity), size(min(supplies.replay.capacity, steps + supplies.batch.size))
        return [*super().needs(supplies, steps), Need("replay.capacity", whole, filled / whole)]


def _ring_class(supplies: Supplies) -> type[Ring]:
    return LinkedRing if supplies.batch.spaces.frames > 1 or supplies.net.remembers else Ring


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
    replay: Store
    cadence: Cadence

    @kernel
    def observe(self) -> None:
        self.replay.note_outcomes()

    @kernel
    def wants_update(self) -> bool:
        return self.batch.steps >= self.cadence.due_at and self.replay.ring.added > 0
