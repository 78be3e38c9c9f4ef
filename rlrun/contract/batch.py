"""The batch: one row for each environment, filled in place. It also does the bookkeeping that all pools share."""

import math
from dataclasses import replace
from enum import IntEnum
from typing import Any

import numpy as np

from rlrun.contract.legal import allow_all, as_masks, copy_legal, is_list, is_sound
from rlrun.contract.reading import Reading
from rlrun.contract.spaces import Field, Spaces
from rlrun.jit import Array, Saved, Spaced, compiled, copy, inline, kernel, zeros
from rlrun.jit.maths import clip

UNLIMITED = 2**62


class Status(IntEnum):
    """A *flaw* in what an environment gave ends the run. After a *fault*, the row is broken until it is mended."""

    OK = 0
    BAD_OBSERVATION = 1
    BAD_REWARD = 2
    NO_LEGAL_ACTION = 3
    OUTSIDE_SPACE = 4
    BAD_LIST = 5
    NO_SUCH_SEAT = 6
    RAISED = 7
    HUNG = 8
    DIED = 9


FLAWS = {
    Status.BAD_OBSERVATION: "gave an observation that is NaN or infinite",
    Status.BAD_REWARD: "gave a reward that is NaN or infinite",
    Status.NO_LEGAL_ACTION: "has no legal action, though its episode goes on",
    Status.OUTSIDE_SPACE: "gave a discrete observation that is outside its space",
    Status.BAD_LIST: "listed legal actions that are out of range, or not in increasing order",
    Status.NO_SUCH_SEAT: "named a seat to move that is neither 0 nor 1",
}


@inline
def _all_finite(values: Array) -> bool:
    bad = False
    for i in range(len(values)):
        bad |= not np.isfinite(values[i])
    return not bad


@compiled
class Column:
    """One array of each row's observation."""

    values: Spaced
    bounds: Array  # Of discrete values, which serve as indices. It is empty for others.

    def __init__(self, field: Field, obs: Array) -> None:
        bounds = np.stack([field.space.low.ravel(), field.space.high.ravel()], axis=1)
        self.values, self.bounds = field.view(obs), bounds[:0] if field.space.kind == "continuous" else bounds

    def flaw(self, row: int) -> int:
        for i in range(len(self.bounds)):
            if not self.bounds[i, 0] <= self.values[row, i] <= self.bounds[i, 1]:
                return Status.OUTSIDE_SPACE.value
        return Status.OK.value if _all_finite(self.values[row]) else Status.BAD_OBSERVATION.value


@compiled
class Batch:
    """A pool's step has three phases:

    1. For each row that `asks`, apply `action`, and write `obs`, `legal`, `reward`, `terminated` and `truncated`.
    2. Call `close_step`, which applies the time limit, moves final observations aside and numbers new episodes.
    3. Reset the rows in `starting[:starts]` from their `episode_seed`, write `obs` and `legal`, and call `check`.

    A row whose environment fails is given to `break_row`. It completes nothing, and waits for `begin_broken`.

    Rows need not advance together. Whoever follows a row's episode keeps a cursor for that row.
    """

    # What the next action is asked for.
    asks: Saved[Array]
    obs: Saved[Array]
    legal: Saved[Array]  # In one of the forms of legal.py.
    episode: Saved[Array]
    episode_seed: Saved[Array]
    t: Saved[Array]
    action: Array
    # What came of the last one.
    completes: Array
    reward: Array
    terminated: Array
    truncated: Array
    life_lost: Array  # Learners take it for an ending, though the episode goes on.
    final_obs: Array
    final_legal: Array
    status: Array
    notes: Array  # The bytes of `records`: more columns for the trajectories, which a pool may have.

    steps: Saved[int]
    episodes_begun: Saved[int]
    asking: Saved[int]
    flaws: int
    faults: int
    starting: Array
    starts: int

    size: int
    max_steps: int
    skip: int  # The task's own steps in one of these.
    task_steps: int  # The time limit in those.
    reward_limit: float
    episode_limit: int
    recorded_every: int  # The episodes in the trajectories, for a pool whose notes are costly. 0 is none.
    first_env: int
    lane: int
    lanes: int
    first_seed: int
    seed_mask: int
    branch_sizes: Array
    all_obs: Array
    columns: tuple[Column, ...]
    inspects_each_row: bool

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
        skip: int = 1,
        reward_limit: float = math.inf,
        notes: Any = (),
        recorded_every: int = 0,
    ) -> None:
        """Episode n has the seed `first_seed + n`. Once `episode_limit` episodes have begun, rows stop asking.

        With several `lanes`, this is one lane's share of `size` environments, and of the episodes' numbers.
        """
        self.lane, self.lanes, self.first_env = lane, lanes, lane * size // lanes
        size = (lane + 1) * size // lanes - self.first_env
        self.spaces, self.size, self.skip, self.reward_limit = spaces, size, skip, reward_limit
        self.task_steps = max_steps or UNLIMITED
        self.max_steps = -(-self.task_steps // skip)
        self.first_seed, self.seed_mask, self.episode_limit = first_seed, 2**seed_bits - 1, episode_limit
        self.obs, self.final_obs = (zeros((size, spaces.obs.size), spaces.obs.dtype) for _ in range(2))
        self.legal, self.final_legal = (zeros((size, spaces.legal_width), spaces.legal_type) for _ in range(2))
        record = np.dtype(list(notes), align=True)
        self.notes = zeros((size, record.itemsize), np.uint8)
        self.records, self.recorded_every = np.ndarray(size, record, self.notes), recorded_every
        self.envs = size  # There are fewer than rows where each seat has a row.
        self.action = zeros((size, spaces.action.size), np.float32 if spaces.action.kind == "continuous" else np.int64)
        self.asks, self.completes, self.terminated, self.truncated, self.life_lost = (
            zeros(size, bool) for _ in range(5)
        )
        self.episode, self.episode_seed, self.t, self.starting = (zeros(size, np.int64) for _ in range(4))
        self.reward, self.status = zeros(size, np.float64), zeros(size, np.uint8)
        self.branch_sizes = spaces.action.counts if spaces.masked else np.zeros(0, np.int64)
        self.columns = tuple(Column(field, self.obs) for field in spaces.obs.fields)
        self.inspects_each_row = spaces.masked or spaces.obs.kind != "continuous"
        self.all_obs = self.obs.reshape(-1)
        self.steps = self.episodes_begun = self.asking = self.flaws = self.faults = self.starts = 0

    @staticmethod
    def bytes_needed(spaces: Spaces, size: int) -> int:
        return size * (
            2 * (spaces.obs.nbytes + spaces.legal_width * spaces.legal_type.itemsize) + 8 * spaces.action.size + 48
        )

    def read_as(self, reading: Reading | None) -> "Batch":
        """For a stored policy, whose embedding may have more symbols than the task now uses."""
        self.spaces = replace(self.spaces, reading=reading)
        return self

    def ends(self, row: int) -> bool:
        return self.terminated[row] | self.truncated[row]

    def taught_reward(self, row: int) -> float:
        return clip(self.reward[row], -self.reward_limit, self.reward_limit)

    def is_broken(self, row: int) -> bool:
        return self.status[row] >= Status.RAISED.value

    def break_row(self, row: int, status: int) -> None:
        self.status[row] = status
        self.faults += 1

    def begin_broken(self) -> None:
        """Number a new episode for each broken row. A lost episode does not count toward `episode_limit`."""
        rows = np.flatnonzero(self.status >= Status.RAISED)
        self.episode_limit += len(rows)
        self.status[rows], self.faults = Status.OK, 0
        self._begin_these(rows)

    @kernel
    def _begin_these(self, rows: Array) -> None:
        self.starts = 0
        for i in range(len(rows)):
            self._begin(rows[i])

    def begin_seeded(self, row: int, seed: int) -> None:
        """For a caller that starts episodes itself, with an `episode_limit` of 0. It first sets `starts` to 0."""
        self.asks[row], self.t[row], self.episode_seed[row] = True, 0, seed
        self.starting[self.starts] = row
        self.starts += 1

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
        for row in range(self.size if self.faults else 0):
            if self.is_broken(row):
                self.steps -= 1
                self.completes[row] = False
        max_steps = self.max_steps
        for row in range(self.size):
            self.t[row] += self.completes[row]
            self.truncated[row] |= self.t[row] >= max_steps
        if self.inspects_each_row or not (_all_finite(self.all_obs) and _all_finite(self.reward)):
            for row in range(self.size):
                if self.completes[row]:
                    self._moved(row)
                    self._inspect(row, not self.ends(row))
        self.starts = 0
        for row in range(self.size):
            if self.ends(row) & self.completes[row]:
                copy(self.final_obs[row], self.obs[row])
                if is_sound(self.legal[row]) and self._has_choice(row):
                    copy_legal(self.final_legal[row], self.legal[row])
                else:  # A value is still needed there if time ran out.
                    allow_all(self.final_legal[row])
                self._begin(row)
        return self.starts

    @kernel
    def check(self) -> None:
        for i in range(self.starts):
            if not self.is_broken(self.starting[i]):
                self._opened(self.starting[i])
                self._inspect(self.starting[i], True)

    def _opened(self, row: int) -> None:
        pass

    def _moved(self, row: int) -> None:
        pass

    def _own_flaw(self, row: int, live: bool) -> int:
        return Status.OK.value

    def _inspect(self, row: int, live: bool) -> None:
        if not np.isfinite(self.reward[row]):
            self.status[row] = Status.BAD_REWARD.value
        elif live and not self._has_choice(row):
            self.status[row] = Status.NO_LEGAL_ACTION.value
        elif live and not is_sound(self.legal[row]):
            self.status[row] = Status.BAD_LIST.value
        else:
            self.status[row] = self._own_flaw(row, live) or self.status[row]
        for index in range(len(self.columns)):
            self.status[row] = self.columns[index].flaw(row) or self.status[row]
        self.flaws += self.status[row] != Status.OK.value

    def _has_choice(self, row: int) -> bool:
        if is_list(self.legal):
            return self.legal[row, 0] > 0
        first = 0
        for branch in range(len(self.branch_sizes)):
            found = False
            for choice in range(self.branch_sizes[branch]):
                found |= self.legal[row, first + choice]
            if not found:
                return False
            first += self.branch_sizes[branch]
        return True

    def mask(self, row: int) -> Array:
        return as_masks(self.legal[row : row + 1])[0] if self.spaces.masked else np.ones(self.spaces.choices, bool)

    def is_legal(self, row: int) -> bool:
        """Whether the row's mask allows its action."""
        starts = np.cumsum(self.branch_sizes) - self.branch_sizes
        return not self.spaces.masked or bool(self.mask(row)[starts + self.action[row]].all())

    def describe_flaw(self) -> str:
        row = int(np.flatnonzero(np.isin(self.status, list(FLAWS)))[0])
        return f"environment {self.first_env + row} {FLAWS[self.status[row]]}, at step {self.steps}"
