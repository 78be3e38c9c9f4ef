from dataclasses import dataclass

from rlrun.contract.knowledge import Model, Outcome
from rlrun.envs.tasks.finite import Finite
from rlrun.jit import compiled
from rlrun.settings import setting


@compiled
@dataclass
class RandomWalk(Finite):
    """Step left or right from the middle of a row, until leaving it (Sutton and Barto, examples 6.2, 7.1 and 9.1)."""

    states: int = setting(5, "In the row.", least=1, most=2000)
    left_reward: float = setting(0.0, "For leaving on the left. The right pays 1.")
    jump: int = setting(1, "A step's length is drawn evenly from 1 to this.", least=1, most=200)

    def __post_init__(self) -> None:
        self.follow(Model.of([state == self.states // 2 for state in range(self.states)], 2, self._outcomes))

    def _outcomes(self, state: int, action: int) -> list[Outcome]:
        places = (state + (2 * action - 1) * length for length in range(1, self.jump + 1))
        leaving = 1 / self.jump, state, 1 if action else self.left_reward, True
        return [(1 / self.jump, to, 0, False) if 0 <= to < self.states else leaving for to in places]
