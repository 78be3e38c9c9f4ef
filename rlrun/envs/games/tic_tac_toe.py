from dataclasses import dataclass

from rlrun.contract import Spaces
from rlrun.envs.games.in_a_row import MARKS, InARow
from rlrun.jit import Array, Random, compiled


@compiled
@dataclass
class TicTacToe(InARow):
    """Three in a row. Action 3 × row + column marks a cell."""

    state_size = 10
    search_depth = 9

    def __post_init__(self) -> None:
        self.rows = self.columns = self.line = 3

    def spaces(self) -> Spaces:
        return self._spaces(9)

    def step(self, state: Array, action: int, random: Random) -> tuple[float, bool]:
        return self._mark(state, action // 3, action % 3)

    def show(self, state: Array) -> str:
        cells = [MARKS[mark] if mark else str(cell) for cell, mark in enumerate(self._cells(state).flat)]
        return "\n".join(" ".join(cells[first : first + 3]) for first in (0, 3, 6))
