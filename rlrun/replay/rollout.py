"""The on-policy store: a ring that is filled, learned from for some epochs, and emptied."""

from dataclasses import dataclass

import numpy as np

from rlrun.contract import Batch, Encoder
from rlrun.contract.legal import unpack
from rlrun.contract.memory import History, Memory
from rlrun.jit import Array, Random, Saved, compiled, copy, fill, kernel, zeros
from rlrun.jit.product import padded_rows
from rlrun.replay.ring import TERMINATED, Ring


@compiled
@dataclass
class RolloutPlan:
    size: int  # Transitions in a rollout.
    batch_size: int
    epochs: int
    gamma: float
    lam: float
    sequence: int = 1


@compiled
class Minibatch:
    rows: Array
    obs: Array
    legal: Array
    action: Array
    history: History

    def __init__(self, batch: Batch, encoder: Encoder, size: int, history: History) -> None:
        self.history = history
        self.rows, self.obs = zeros(size, np.int64), padded_rows(size, encoder.width)
        self.legal, self.action = (zeros((size, like.shape[1]), like.dtype) for like in (batch.legal, batch.action))


@compiled
class Rollout:
    """Once it is full, the learner values its *states*: each row's observation, and then each of the ring's edges.

    Rows link to their successors, so environments may contribute different numbers of them.
    """

    ring: Ring
    encoder: Encoder
    reward_scale: Array
    plan: RolloutPlan
    random: Random
    drawn: Minibatch
    values: Saved[Array]
    returns: Saved[Array]
    order: Saved[Array]
    epoch: Saved[int]
    position: Saved[int]
    # What the learner notes when it acts, for each environment and then for each row.
    open_log_prob: Saved[Array]
    log_prob: Saved[Array]

    def __init__(
        self,
        batch: Batch,
        encoder: Encoder,
        reward_scale: Array,
        plan: RolloutPlan,
        seed: int,
        memory: Memory | None = None,
    ) -> None:
        rows = plan.size + batch.size
        self.ring, self.encoder, self.reward_scale = Ring(batch, rows, memory), encoder, reward_scale
        history = History(plan.batch_size, self.ring.recall.width, plan.sequence)
        self.plan, self.random, self.drawn = plan, Random(seed), Minibatch(batch, encoder, plan.batch_size, history)
        self.values, self.returns, self.order = zeros(2 * rows), zeros(rows), zeros(rows, np.int64)
        self.open_log_prob, self.log_prob, self.epoch, self.position = zeros(batch.size), zeros(rows), 0, 0

    @staticmethod
    def bytes_needed(batch: Batch, size: int, memory_width: int) -> int:
        return Ring.bytes_needed(batch, size + batch.size, memory_width) + 40 * (size + batch.size)

    @kernel
    def note_outcomes(self) -> None:
        batch = self.ring.batch
        for env in range(batch.size):
            if batch.completes[env]:
                self.log_prob[self.ring.close(env)] = self.open_log_prob[env]

    def is_full(self) -> bool:
        return self.ring.added >= self.plan.size

    def is_fresh(self) -> bool:
        return self.epoch == 0 and self.position == 0

    def states(self) -> int:
        return self.ring.added + self.ring.edges_made

    @kernel
    def load_states(self, first: int) -> int:
        """Put the states from `first` on into `drawn`, with the actions of those that have one. Returns how many."""
        count = min(self.plan.batch_size, self.states() - first)
        for i in range(count):
            state = first + i
            link = state if state < self.ring.added else -2 - (state - self.ring.added)
            self._load(i, link)
            self._recall(i, link, False)
        return count

    def _load(self, i: int, link: int) -> None:
        obs, legal = self.ring.seen_at(link)
        self.encoder.encode(obs, self.drawn.obs[i])
        unpack(self.drawn.legal[i], legal)
        copy(self.drawn.action[i], self.ring.action[max(link, 0)])

    def _recall(self, i: int, link: int, in_sequence: bool) -> None:
        pass

    def _shuffle(self, order: Array) -> None:
        for item in range(len(order)):
            other = self.random.below(item + 1)
            order[item] = order[other]
            order[other] = item

    def _reorder(self) -> None:
        self._shuffle(self.order[: self.ring.added])

    @kernel
    def estimate_returns(self) -> None:
        """G = r + gamma ((1 - lam) V(s') + lam G'), where G' is V(s') at a time limit and at the rollout's end.

        G - V(s) is the generalised advantage estimate (Schulman et al., 2016). With V = max Q, G is Peng's Q(lambda).
        """
        ring, gamma, lam = self.ring, self.plan.gamma, self.plan.lam
        for row in range(ring.added - 1, -1, -1):
            link, following = ring.link[row], 0.0
            if link >= 0:
                following = (1 - lam) * self.values[link] + lam * self.returns[link]
            elif link != TERMINATED:
                following = self.values[ring.added - 2 - link]
            self.returns[row] = self.reward_scale[0] * ring.reward[row] + gamma * following

    @kernel
    def draw(self) -> int:
        """Put the next minibatch into `drawn`, and return its size. The last of an epoch may be short."""
        size = self.ring.added
        if self.position == 0:
            self._reorder()
        count = min(self.plan.batch_size, size - self.position)
        for i in range(count):
            self.drawn.rows[i] = row = self.order[self.position + i]
            self._load(i, row)
            self._recall(i, row, i > 0)
        self.position += count
        if self.position == size:
            self.epoch, self.position = self.epoch + 1, 0
        if self.epoch == self.plan.epochs:
            self.epoch = 0
            self.ring.clear()
        return count


@compiled
class SequenceRollout(Rollout):
    """For a network with memory. Episodes are laid end to end on a tape, which is cut into sequences to be shuffled.

    Each sequence, and each episode within one, starts from the memory that the policy had there.
    """

    tape: Array
    pieces: Array
    taped: Array

    def __init__(
        self, batch: Batch, encoder: Encoder, reward_scale: Array, plan: RolloutPlan, seed: int, memory: Memory
    ) -> None:
        super().__init__(batch, encoder, reward_scale, plan, seed, memory)
        self.tape, self.pieces, self.taped = (zeros(len(self.order), kind) for kind in (np.int64, np.int64, bool))

    def _recall(self, i: int, link: int, in_sequence: bool) -> None:
        self.ring.copy_memory(self.drawn.history.before[i], link)
        self.drawn.history.continues[i] = in_sequence and self.ring.link[self.drawn.rows[i - 1]] == link

    def _reorder(self) -> None:
        size, length, count = self.ring.added, self.plan.sequence, 0
        fill(self.taped, False)
        for first in range(size):
            row = first
            while row >= 0 and not self.taped[row]:
                self.tape[count], self.taped[row] = row, True
                row, count = self.ring.link[row], count + 1
        pieces = self.pieces[: size // length]
        self._shuffle(pieces)
        copy(self.order, self.tape[:size])
        for i in range(len(pieces)):
            copy(self.order[i * length :], self.tape[pieces[i] * length :][:length])
