"""The batch: one row for each environment, filled in place. It also does the bookkeeping that all pools share."""

from enum import IntEnum

import numpy as np

from rlrun.contract.spaces import Spaces
from rlrun.jit import Array, Saved, compiled, copy, fill, inline, kernel, zeros

UNLIMITED = 2**62


class Status(IntEnum):
    OK = 0
    BAD_OBSERVATION = 1
    BAD_REWARD = 2
    NO_LEGAL_ACTION = 3
    OUTSIDE_SPACE = 4


FAULTS = {
    Status.BAD_OBSERVATION: "gave an observation that is NaN or infinite",
    Status.BAD_REWARD: "gave a reward that is NaN or infinite",
    Status.NO_LEGAL_ACTION: "has no legal action, though its episode goes on",
    Status.OUTSIDE_SPACE: "gave a discrete observation that is outside its space",
}


@inline
def _all_finite(values: Array) -> bool:
    bad = False
    for i in range(len(values)):
        bad |= not np.isfinite(values[i])
    return not bad


@compiled
class Batch:
    """A pool's step has three phases:

    1. For each row that `asks`, apply `action`, and write `obs`, `legal`, `reward`, `terminated` and `truncated`.
    2. Call `close_step`, which applies the time limit, moves final observations aside and numbers new episodes.
    3. Reset the rows in `starting[:starts]` from their `episode_seed`, write `obs` and `legal`, and call `check`.

    Rows need not advance together. Whoever follows a row's episode keeps a cursor for that row.
    """

    # What the next action is asked for.
    asks: Saved[Array]
    obs: Saved[Array]
    legal: Saved[Array]  # It has no columns if the task has no masks.
    episode: Saved[Array]
    episode_seed: Saved[Array]
    t: Saved[Array]
    action: Array
    # What came of the last one.
    completes: Array
    reward: Array
    terminated: Array
    truncated: Array
    final_obs: Array
    final_legal: Array
    status: Array

    steps: Saved[int]
    episodes_begun: Saved[int]
    asking: Saved[int]
    faults: int
    starting: Array
    starts: int

    size: int
    max_steps: int
    episode_limit: int
    first_env: int
    lane: int
    lanes: int
    first_seed: int
    seed_mask: int
    branch_sizes: Array
    all_obs: Array
    obs_bounds: Array  # Of discrete observations, which serve as indices. It is empty for others.

    def __init__(
        self,
        spaces: Spaces,
        size: int,
        *,
        max_steps: int = 0,
        first_seed: int = 0,
        seed_bits: int = 52,
        episode_limit: int = UNLIMITED,
        lane: int = 0,
        lanes: int = 1,
    ) -> None:
        """Episode n has the seed `first_seed + n`. Once `episode_limit` episodes have begun, rows stop asking.

        With several `lanes`, this is one lane's share of `size` environments, and of the episodes' numbers.
        """
        self.lane, self.lanes, self.first_env = lane, lanes, lane * size // lanes
        size = (lane + 1) * size // lanes - self.first_env
        self.spaces, self.size, self.max_steps = spaces, size, max_steps or UNLIMITED
        self.first_seed, self.seed_mask, self.episode_limit = first_seed, 2**seed_bits - 1, episode_limit
        self.obs, self.final_obs = (zeros((size, spaces.obs.size), spaces.obs.dtype) for _ in range(2))
        self.legal, self.final_legal = (zeros((size, spaces.mask_width), bool) for _ in range(2))
        self.action = zeros((size, spaces.action.size), np.float32 if spaces.action.kind == "continuous" else np.int64)
        self.asks, self.completes, self.terminated, self.truncated = (zeros(size, bool) for _ in range(4))
        self.episode, self.episode_seed, self.t, self.starting = (zeros(size, np.int64) for _ in range(4))
        self.reward, self.status = zeros(size, np.float64), zeros(size, np.uint8)
        self.branch_sizes = spaces.action.counts if spaces.masked else np.zeros(0, np.int64)
        bounds = np.stack([spaces.obs.low.ravel(), spaces.obs.high.ravel()], axis=1)
        self.obs_bounds = bounds[:0] if spaces.obs.kind == "continuous" else bounds
        self.all_obs = self.obs.reshape(-1)
        self.steps = self.episodes_begun = self.asking = self.faults = self.starts = 0

    @staticmethod
    def bytes_needed(spaces: Spaces, size: int) -> int:
        return size * (2 * (spaces.obs.low.nbytes + spaces.mask_width) + 8 * spaces.action.size + 48)

    def ends(self, row: int) -> bool:
        return self.terminated[row] | self.truncated[row]

    @kernel
    def begin_all(self) -> None:
        """Number a new episode for every row, abandoning any that are open."""
        self.starts, self.asking = 0, self.size
        for row in range(self.size):
            self._begin(row)

    def _begin(self, row: int) -> None:
        self.asks[row] = self.episodes_begun < self.episode_limit
        if not self.asks[row]:
            self.asking -= 1
            return
        self.episode[row], self.t[row] = self.episodes_begun * self.lanes + self.lane, 0
        self.episode_seed[row] = (self.first_seed + self.episode[row]) & self.seed_mask
        self.episodes_begun += 1
        self.starting[self.starts] = row
        self.starts += 1

    @kernel
    def close_step(self) -> int:
        """Returns the number of rows to reset."""
        self.steps += self.asking
        copy(self.completes, self.asks)
        max_steps = self.max_steps
        for row in range(self.size):
            self.t[row] += self.completes[row]
            self.truncated[row] |= self.t[row] >= max_steps
        if (
            not (_all_finite(self.all_obs) and _all_finite(self.reward))
            or len(self.branch_sizes)
            or len(self.obs_bounds)
        ):
            for row in range(self.size):
                if self.completes[row]:
                    self._inspect(row, not self.ends(row))
        self.starts = 0
        for row in range(self.size):
            if self.ends(row) & self.completes[row]:
                copy(self.final_obs[row], self.obs[row])
                copy(self.final_legal[row], self.legal[row])
                if not self._has_choice(row):  # A value is still needed there if time ran out.
                    fill(self.final_legal[row], True)
                self._begin(row)
        return self.starts

    @kernel
    def check(self) -> None:
        for i in range(self.starts):
            self._inspect(self.starting[i], True)

    def _inspect(self, row: int, live: bool) -> None:
        if not _all_finite(self.obs[row]):
            self.status[row] = Status.BAD_OBSERVATION.value
        elif not np.isfinite(self.reward[row]):
            self.status[row] = Status.BAD_REWARD.value
        elif live and not self._has_choice(row):
            self.status[row] = Status.NO_LEGAL_ACTION.value
        for i in range(len(self.obs_bounds)):
            if not self.obs_bounds[i, 0] <= self.obs[row, i] <= self.obs_bounds[i, 1]:
                self.status[row] = Status.OUTSIDE_SPACE.value
        self.faults += self.status[row] != Status.OK.value

    def _has_choice(self, row: int) -> bool:
        first = 0
        for branch in range(len(self.branch_sizes)):
            found = False
            for choice in range(self.branch_sizes[branch]):
                found |= self.legal[row, first + choice]
            if not found:
                return False
            first += self.branch_sizes[branch]
        return True

    def is_legal(self, row: int) -> bool:
        """Whether the row's mask allows its action."""
        starts = np.cumsum(self.branch_sizes) - self.branch_sizes
        return not self.spaces.masked or bool(self.legal[row, starts + self.action[row]].all())

    def describe_fault(self) -> str:
        row = int(np.flatnonzero(self.status)[0])
        return f"environment {self.first_env + row} {FAULTS[self.status[row]]}, at step {self.steps}"
