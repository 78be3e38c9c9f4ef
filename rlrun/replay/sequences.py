"""Replay for a network with memory (Hausknecht and Stone, 2015; Kapturowski et al., 2019)."""

import numpy as np

from rlrun.contract import Encoder
from rlrun.contract.legal import unpack
from rlrun.contract.memory import History
from rlrun.jit import Array, compiled, copy, f32, kernel, zeros
from rlrun.replay.linked import LinkedRing
from rlrun.replay.ring import GONE, TERMINATED
from rlrun.replay.store import Picks, Sample, Sampler, Store

LARGEST_ERROR_SHARE = 0.9
"""A sequence's error is this share of its largest, and the rest of its mean."""


def slots_in_window(burn_in: int, sequence: int) -> int:
    """The last holds only the state that the others lead to."""
    return burn_in + sequence + 1


@compiled
class SequenceReplay(Store):
    """The sampler picks the last transition of each *window*, which reaches back through one environment's steps.

    Windows run across episodes, so that how often a transition is learned from does not depend on what followed it.
    The last `sequence` transitions are learned from, and the slots before only bring the stored memory up to date.
    Every next state is a later slot of the same window.
    """

    ring: LinkedRing
    picks: Picks
    sequence: int
    links: Array  # To each slot's state, or TERMINATED for a slot from before all that is stored.

    def __init__(
        self,
        ring: LinkedRing,
        sampler: Sampler,
        encoder: Encoder,
        windows: int,
        *,
        sequence: int,
        burn_in: int,
        gamma: float,
        n_step: int,
        reward_scale: Array,
    ) -> None:
        super().__init__(ring, sampler, encoder, gamma, n_step, reward_scale)
        length = slots_in_window(burn_in, sequence)
        self.picks, self.sequence, self.links = Picks(windows), sequence, zeros(windows * length, np.int64)
        self.drawn = Sample(ring.batch, encoder, windows * length, History(windows * length, ring.recall.width, length))

    @kernel
    def draw(self) -> None:
        ring, length = self.ring, self.drawn.history.length
        self.sampler.draw(self.picks, ring.size(), ring.batch.steps)
        for window in range(len(self.picks.rows)):
            first = window * length
            self._reach_back(self.links[first : first + length], self.picks.rows[window])
            weight, later = self.picks.weight[window] * f32(length / self.sequence), -1
            for slot in range(first + length - 1, first - 1, -1):
                self._load(slot, first + length, weight if later < self.sequence else f32(0))
                later += self.links[slot] >= 0 or later < 0

    def _reach_back(self, links: Array, row: int) -> None:
        """Where a row leads to a state that is not the next slot's, as at a time limit, that state gets a slot."""
        later = self.ring.link[row]
        links[-1] = row if later == TERMINATED else later
        for slot in range(len(links) - 2, -1, -1):
            if row == GONE:
                later = TERMINATED
            elif self.ring.link[row] != later and self.ring.link[row] != TERMINATED:
                later = self.ring.link[row]
            else:
                later, row = row, self.ring.before(row)
            links[slot] = later

    def _leads_on(self, slot: int) -> bool:
        return self.links[slot] >= 0 and self.ring.link[self.links[slot]] != TERMINATED

    def _load(self, slot: int, end: int, weight: float) -> None:
        ring, sample = self.ring, self.drawn
        link = self.links[end - 1] if self.links[slot] == TERMINATED else self.links[slot]
        obs, legal = ring.seen_at(link)
        self.encoder.encode(obs, sample.obs[slot])
        unpack(sample.legal[slot], legal)
        copy(sample.action[slot], ring.action[max(link, 0)])
        ring.copy_memory(sample.history.before[slot], link)
        sample.history.continues[slot] = slot > 0 and self._leads_on(slot - 1)

        reward, discount, following = 0.0, 1.0, slot
        while following < min(slot + self.n_step, end - 1) and discount > 0 and self.links[following] >= 0:
            reward += discount * ring.reward[self.links[following]]
            discount *= self.gamma * self._leads_on(following)
            following += 1
        sample.reward[slot], sample.discount[slot] = reward * self.reward_scale[0], discount
        sample.next_rows[slot] = following
        sample.weight[slot] = weight if following > slot and ring.is_whole(link) else f32(0)

    @kernel
    def reprioritize(self) -> None:
        sample, length = self.drawn, self.drawn.history.length
        for window in range(len(self.picks.rows)):
            largest, summed, count = 0.0, 0.0, 0
            for slot in range(window * length, (window + 1) * length):
                if sample.weight[slot] > 0:
                    error = abs(sample.error[slot])
                    largest, summed, count = max(largest, error), summed + error, count + 1
            self.picks.error[window] = LARGEST_ERROR_SHARE * largest + (1 - LARGEST_ERROR_SHARE) * summed / max(
                count, 1
            )
        self.sampler.reprioritize(self.picks)
