"""A replay store: a ring of transitions, a sampler that picks rows, and n-step returns worked out as they are read."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from rlrun.contract import Batch, Encoder
from rlrun.contract.legal import unpack
from rlrun.contract.memory import History
from rlrun.jit import Array, compiled, copy, kernel, zeros
from rlrun.jit.arrays import prefetch
from rlrun.jit.product import padded_rows
from rlrun.replay.ring import TERMINATED, Ring
from rlrun.settings import setting


@compiled
class Picks:
    """What a sampler chose."""

    rows: Array
    weight: Array
    error: Array  # The learner writes how wrong it was about each row.

    def __init__(self, size: int) -> None:
        self.rows, self.weight, self.error = zeros(size, np.int64), zeros(size), zeros(size)


@compiled
class Sample(Picks):
    """A minibatch. A row's target is `reward + discount * value(next_obs[next_rows])`. Observations are encoded."""

    obs: Array
    legal: Array
    action: Array
    reward: Array
    discount: Array
    next_rows: Array
    next_obs: Array
    next_legal: Array
    history: History

    def __init__(self, batch: Batch, encoder: Encoder, size: int, history: History | None = None) -> None:
        """With a `history`, the rows are sequences, which hold their own next states."""
        super().__init__(size)
        self.action = zeros((size, batch.action.shape[1]), batch.action.dtype)
        self.reward, self.discount, self.next_rows = zeros(size), zeros(size), np.arange(size)
        self.obs, self.legal = padded_rows(size, encoder.width), zeros((size, batch.legal.shape[1]), batch.legal.dtype)
        self.next_obs, self.next_legal = (
            each if history else zeros(each.shape, each.dtype) for each in (self.obs, self.legal)
        )
        self.history = history or History(size, 0)


class Sampler(Protocol):
    def admit(self, row: int) -> None: ...

    def draw(self, picks: Picks, filled: int, step: int) -> None:
        """Choose the rows and their weights."""

    def reprioritize(self, picks: Picks) -> None: ...


@dataclass
class StoreSettings(ABC):
    capacity: int = setting(100_000, "Transitions kept. The oldest make way.", least=1)

    @abstractmethod
    def sampler(self, batch_size: int, seed: int, horizon: int) -> Sampler: ...

    def sampler_bytes(self) -> int:
        return 0


class Store(ABC):
    ring: Ring
    sampler: Sampler
    encoder: Encoder
    drawn: Sample
    gamma: float
    n_step: int
    reward_scale: Array

    def __init__(
        self, ring: Ring, sampler: Sampler, encoder: Encoder, gamma: float, n_step: int, reward_scale: Array
    ) -> None:
        self.ring, self.sampler, self.encoder = ring, sampler, encoder
        self.gamma, self.n_step, self.reward_scale = gamma, n_step, reward_scale

    @kernel
    def note_outcomes(self) -> None:
        batch = self.ring.batch
        for env in range(batch.size):
            if batch.completes[env]:
                self.sampler.admit(self.ring.close(env))

    @abstractmethod
    def draw(self) -> None: ...

    @abstractmethod
    def reprioritize(self) -> None: ...


@compiled
class Replay(Store):
    links: Array

    def __init__(
        self,
        ring: Ring,
        sampler: Sampler,
        encoder: Encoder,
        batch_size: int,
        gamma: float,
        n_step: int,
        reward_scale: Array | None = None,
    ) -> None:
        super().__init__(ring, sampler, encoder, gamma, n_step, np.ones(1) if reward_scale is None else reward_scale)
        self.drawn, self.links = Sample(ring.batch, encoder, batch_size), zeros(batch_size, np.int64)

    @kernel
    def draw(self) -> None:
        """Fill `drawn`. A return spans fewer than `n_step` rewards if its episode, or what is known of it, ends."""
        ring, sample = self.ring, self.drawn
        self.sampler.draw(sample, ring.size(), ring.batch.steps)
        # Short loops keep many cache misses in flight.
        for i in range(len(sample.rows)):
            prefetch(ring.link[sample.rows[i] :], 0)
            prefetch(ring.obs[sample.rows[i]], 0)
        for i in range(len(sample.rows)):
            row = sample.rows[i]
            self.links[i], sample.reward[i], sample.discount[i] = ring.link[row], ring.reward[row], self.gamma
        for _ in range(1, self.n_step):
            for i in range(len(sample.rows)):
                row = self.links[i]
                if row >= 0:
                    sample.reward[i] += sample.discount[i] * ring.reward[row]
                    sample.discount[i] *= self.gamma
                    self.links[i] = ring.link[row]
        for i in range(len(sample.rows)):
            prefetch(ring.obs[max(self.links[i], 0)], 0)
        for i in range(len(sample.rows)):
            row, link = sample.rows[i], self.links[i]
            sample.reward[i] *= self.reward_scale[0]
            if not ring.is_whole(row):
                sample.weight[i] = 0
            self.encoder.encode(ring.seen_at(row)[0], sample.obs[i])
            unpack(sample.legal[i], ring.legal[row])
            copy(sample.action[i], ring.action[row])
            if link == TERMINATED:  # Any state will do, as its value is multiplied by 0.
                link, sample.discount[i] = row, 0
            obs, legal = ring.seen_at(link)
            self.encoder.encode(obs, sample.next_obs[i])
            unpack(sample.next_legal[i], legal)

    @kernel
    def reprioritize(self) -> None:
        self.sampler.reprioritize(self.drawn)
