"""Transitions as the networks of reward signals read them."""

import numpy as np

from rlrun.algos.agent import Supplies
from rlrun.contract import Encoder
from rlrun.jit import Array, compiled, copy, f32, fill, kernel, zeros
from rlrun.jit.maths import clip
from rlrun.jit.product import padded_rows
from rlrun.replay.ring import TERMINATED, Ring


@compiled
class Steps:
    """Discrete actions are one-hot. A step that terminated has no next observation, so its own stands in."""

    encoder: Encoder
    starts: Array  # Of each branch's choices.
    limits: Array  # Of each continuous action, which a store keeps as it was before they applied.
    obs: Array
    next_obs: Array
    action: Array
    terminated: Array

    def __init__(self, supplies: Supplies, rows: int, limits: Array) -> None:
        spaces, self.encoder, self.limits = supplies.batch.spaces, supplies.encoder, limits
        self.starts = np.cumsum(spaces.action.counts) - spaces.action.counts
        self.obs, self.next_obs = (padded_rows(rows, self.encoder.width) for _ in range(2))
        self.action, self.terminated = zeros((rows, spaces.choices or spaces.action.size)), zeros(rows, bool)

    @kernel
    def load(self, ring: Ring, rows: Array) -> None:
        for i in range(len(rows)):
            row, link = rows[i], ring.link[rows[i]]
            self.put(i, ring.seen_at(row)[0], ring.action[row], link == TERMINATED)
            self.encoder.encode(ring.seen_at(row if link == TERMINATED else link)[0], self.next_obs[i])

    def put(self, i: int, obs: Array, action: Array, terminated: bool) -> None:
        self.encoder.encode(obs, self.obs[i])
        self.terminated[i] = terminated
        fill(self.action[i], 0)
        for j in range(len(action)):
            if len(self.starts):
                self.action[i, self.starts[j] + np.int64(action[j])] = 1
            else:
                self.action[i, j] = clip(f32(action[j]), self.limits[0, j], self.limits[1, j])

    def join(self, target: Array, i: int) -> None:
        """The observation, the action and whether it terminated."""
        width = self.encoder.width
        copy(target, self.obs[i, :width])
        copy(target[width:], self.action[i])
        target[width + self.action.shape[1]] = self.terminated[i]
