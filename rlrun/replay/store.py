"""A replay store: a ring of transitions, a sampler that picks rows, and n-step returns worked out as they are read."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from rlrun.contract import Batch, Encoder
from rlrun.jit import Array, compiled, copy, kernel, zeros
from rlrun.jit.arrays import prefetch
from rlrun.jit.product import padded_rows
from rlrun.replay.ring import TERMINATED, Ring
from rlrun.settings import setting


@compiled
class Sample:
    """A minibatch. Its target is `reward + discount * value(next_obs)`, and its observations are encoded."""

    rows: Array
    weight: Array
    obs: Array
    legal: Array
    action: Array
    reward: Array
    discount: Array
    next_obs: Array
    next_legal: Array
    error: Array  # The learner writes how wrong it was about each row.

    def __init__(self, batch: Batch, encoder: Encoder, size: int) -> None:
        self.rows, self.action = zeros(size, np.int64), zeros((size, batch.action.shape[1]), batch.action.dtype)
        self.weight, self.reward, self.discount, self.error = (zeros(size) for _ in range(4))
        self.obs, self.next_obs = (padded_rows(size, encoder.width) for _ in range(2))
        self.legal, self.next_legal = (zeros((size, batch.legal.shape[1]), bool) for _ in range(2))
        self.weight[:] = 1


class Sampler(Protocol):
    def admit(self, row: int) -> None: ...

    def draw(self, sample: Sample, filled: int, step: int) -> None:
        """Choose `sample.rows`, and their weights if those are not 1."""

    def reprioritize(self, sample: Sample) -> None: ...


@dataclass
class StoreSettings(ABC):
    capacity: int = setting(100_000, "Transitions kept. The oldest make way.", least=1)

    @abstractmethod
    def sampler(self, batch_size: int, seed: int, horizon: int) -> Sampler: ...

    def bytes_needed(self, batch: Batch) -> int:
        return Ring.bytes_needed(batch, self.capacity)


@compiled
class Replay:
    ring: Ring
    sampler: Sampler
    encoder: Encoder
    drawn: Sample
    links: Array
    gamma: float
    n_step: int
    reward_scale: Array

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
        self.ring, self.sampler, self.encoder, self.gamma, self.n_step = ring, sampler, encoder, gamma, n_step
        self.reward_scale = np.ones(1) if reward_scale is None else reward_scale
        self.drawn, self.links = Sample(ring.batch, encoder, batch_size), zeros(batch_size, np.int64)

    @kernel
    def note_outcomes(self) -> None:
        batch = self.ring.batch
        for env in range(batch.size):
            if batch.completes[env]:
                self.sampler.admit(self.ring.close(env))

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
            self.encoder.encode(ring.obs[row], sample.obs[i])
            copy(sample.legal[i], ring.legal[row])
            copy(sample.action[i], ring.action[row])
            if link == TERMINATED:  # Any state will do, as its value is multiplied by 0.
                link, sample.discount[i] = row, 0
            obs, legal = ring.seen_at(link)
            self.encoder.encode(obs, sample.next_obs[i])
            copy(sample.next_legal[i], legal)

    @kernel
    def reprioritize(self) -> None:
        self.sampler.reprioritize(self.drawn)
