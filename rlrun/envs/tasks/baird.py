from dataclasses import dataclass

import numpy as np

from rlrun.contract.knowledge import Knowledge, Model, Outcome
from rlrun.envs.tasks.finite import Finite
from rlrun.jit import compiled

UPPER = 6  # The count of the upper states, and so the number of the lower one.
DASHED, SOLID = range(2)


@compiled
@dataclass
class Baird(Finite):
    """Seven states that pay nothing, on which off-policy TD diverges (Sutton and Barto, figure 11.1)."""

    max_steps = 1000  # It never terminates.

    def __post_init__(self) -> None:
        self.follow(Model.of([1] * (UPPER + 1), 2, self._outcomes))

    def _outcomes(self, state: int, action: int) -> list[Outcome]:
        return [(1, UPPER, 0, False)] if action == SOLID else [(1 / UPPER, to, 0, False) for to in range(UPPER)]

    def knowledge(self) -> Knowledge:
        features = np.column_stack([np.diag([2] * UPPER + [1]), [1] * UPPER + [2]])
        weights = [1] * UPPER + [10, 1]
        return Knowledge(model=self.model, features=features, weights=weights, policy=(0, 1), behavior=(6 / 7, 1 / 7))
