from dataclasses import dataclass

from rlrun.contract.knowledge import Model, Outcome
from rlrun.envs.tasks.finite import Finite
from rlrun.jit import compiled
from rlrun.settings import setting


@compiled
@dataclass
class Roulette(Finite):
    """Bet 1 on a pocket, or take the last action and leave, which is best."""

    pockets: int = setting(37, "On the wheel.", least=1, most=10_000)
    payout: float = setting(35.0, "What a winning bet gains.")

    max_steps = 100

    def __post_init__(self) -> None:
        self.follow(Model.of([1], self.pockets + 1, self._outcomes))

    def _outcomes(self, state: int, action: int) -> list[Outcome]:
        if action == self.pockets:
            return [(1, 0, 0, True)]
        return [(1 / self.pockets, 0, self.payout, False), (1 - 1 / self.pockets, 0, -1, False)]
