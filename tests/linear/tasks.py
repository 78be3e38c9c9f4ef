"""Small tasks with known values, most as one compiled class, so that they share their kernels."""

from dataclasses import dataclass, replace

import numpy as np

from rlrun.contract import Space, Spaces
from rlrun.contract.knowledge import Model
from rlrun.envs.tasks.finite import Finite
from rlrun.jit import compiled

OUTCOMES = {
    "endless": lambda state, action: [(1, 0, 1, False)],
    "chain": lambda state, action: [(1, min(state + 1, 2), 2**state, state == 2)],
    # In the second state only action 1 is legal.
    "forced": lambda state, action: [(1, 1, (-1 if action else 1000) * (state == 1), state == 1)],
    "walk": lambda state, action: [(1, min(max(state + 2 * action - 1, 0), 2), state * action, state * action == 2)],
}


@compiled
@dataclass
class Small(Finite):
    """Three states, which are observed as -1, 0 and 1."""

    kind: str = "walk"

    def __post_init__(self):
        self.follow(Model.of([1, 0, 0], 2, OUTCOMES[self.kind]))

    def spaces(self):
        return Spaces(Space.discrete(3, start=-1), Space.discrete(2))

    def observe(self, state, obs):
        obs[0] = state[0] - 1


@compiled
@dataclass
class Forced(Small):
    kind: str = "forced"

    def spaces(self):
        return replace(super().spaces(), masked=True)

    def mask(self, state, legal):
        for action in range(len(legal)):
            legal[action] = state[0] == 0 or action == 1


def powers(obs):
    """What basis=polynomial basis.order=2 makes of its observations."""
    return (2 * np.asarray(obs, float)[..., None] / 3) ** np.arange(3)
