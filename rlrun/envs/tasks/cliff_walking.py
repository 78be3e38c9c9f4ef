from dataclasses import dataclass

from rlrun.contract.knowledge import Model, Outcome
from rlrun.envs.tasks.finite import Finite, moved
from rlrun.jit import compiled
from rlrun.settings import setting

ROWS = ["F" * 12] * 3 + ["S" + "H" * 10 + "G"]
LETTERS = "".join(ROWS)
MOVES = (-1, 0), (0, 1), (1, 0), (0, -1)


@compiled
@dataclass
class CliffWalking(Finite):
    """Walk along a cliff to the goal. A step costs 1, and a fall 100 (Sutton and Barto, example 6.6)."""

    is_slippery: bool = setting(False, "A step goes to either side as often as it goes ahead.")

    def __post_init__(self) -> None:
        self.follow(Model.of([letter == "S" for letter in LETTERS], len(MOVES), self._outcomes))

    def _outcomes(self, state: int, action: int) -> list[Outcome]:
        turns = (-1, 0, 1) if self.is_slippery else (0,)
        places = [moved(ROWS, state, *MOVES[(action + turn) % 4]) for turn in turns]
        fall = 1 / len(turns), LETTERS.index("S"), -100, False
        return [fall if LETTERS[to] == "H" else (1 / len(turns), to, -1, LETTERS[to] == "G") for to in places]

    def tiles(self) -> list[str]:
        return ROWS
