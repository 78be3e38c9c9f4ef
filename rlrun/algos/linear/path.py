"""Each environment's latest steps, which choosers write and rules read."""

import numpy as np

from rlrun.algos.tally import Tally
from rlrun.contract import Spaces
from rlrun.contract.legal import NONE, action_at, places
from rlrun.jit import Array, Saved, compiled, fill, zeros

DIVERGED = 1e100
"""Past this a number is on its way to overflow, though its square is still finite."""


@compiled
class Path:
    """A ring of `depth` rows for each environment. A row is a state, and has the same number among the features."""

    depth: int
    newest: Saved[Array]
    legal: Saved[Array]
    action: Saved[Array]
    controls: Saved[Array]  # A continuous action, in units in which the bounds are -1 and 1.
    ratio: Saved[Array]  # ρ: the action's chance under the policy that is learned about, over that under the behaviour.
    reward: Saved[Array]
    # The transition to learn from.
    env: int
    now: int
    following: int
    discount: float  # γ, or 0 if the episode has terminated. A time limit is not an ending.
    ends: bool
    step: Saved[int]
    rate: float  # algo.lr, by its schedule.
    lr: float  # α: the same, divided by the basis's norm.

    errors: Tally
    diverged: Saved[bool]

    def __init__(self, spaces: Spaces, envs: int, depth: int) -> None:
        rows, action = envs * depth, spaces.action
        self.depth, self.newest = depth, np.arange(envs) * depth
        self.legal = np.ones((rows, action.counts[0] if action.kind == "discrete" else 0), bool)
        self.controls = zeros((rows, action.size * (action.kind == "continuous")), np.float64)
        self.action, self.ratio, self.reward = zeros(rows, np.int64), np.ones(rows), zeros(rows, np.float64)
        self.env = self.now = self.following = self.step = 0
        self.discount = self.rate = self.lr = 0.0
        self.errors, self.ends, self.diverged = Tally("error"), False, False

    @staticmethod
    def row_bytes(spaces: Spaces) -> int:
        return 24 + int(spaces.action.counts.sum()) + 8 * spaces.action.size

    def advance(self, env: int) -> None:
        now, first = self.newest[env], env * self.depth
        self.env, self.now = env, now
        self.following = self.newest[env] = now + 1 if now + 1 < first + self.depth else first

    def back(self, steps: int) -> int:
        """The row that many steps before `following`."""
        row = self.following - steps
        return row if row >= self.env * self.depth else row + self.depth

    def allow(self, row: int, legal: Array) -> None:
        """Note a batch's legal actions. Nothing else in the linear methods reads those."""
        if len(legal):
            fill(self.legal[row], False)
            for place in range(places(legal, self.legal.shape[1]) if self.legal.shape[1] else 0):
                action = action_at(legal, place)
                if action != NONE:
                    self.legal[row, action] = True

    def watch(self, value: float) -> None:
        self.diverged |= not abs(value) < DIVERGED

    def note(self, error: float) -> None:
        self.watch(error)
        self.errors.add((abs(error),))
