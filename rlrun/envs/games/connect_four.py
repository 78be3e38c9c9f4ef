from dataclasses import dataclass

from rlrun.contract import Spaces
from rlrun.envs.games.in_a_row import MARKS, InARow
from rlrun.jit import Array, Random, compiled

ROWS, COLUMNS = 6, 7


@compiled
@dataclass
class ConnectFour(InARow):
    """Four in a row, on an upright board of 6 by 7. An action drops a disc into that column."""

    state_size = ROWS * COLUMNS + 1
    search_depth = 2
    opening = 4

    def __post_init__(self) -> None:
        self.rows, self.columns, self.line = ROWS, COLUMNS, 4

    def spaces(self) -> Spaces:
        return self._spaces(COLUMNS)

    def step(self, state: Array, action: int, random: Random) -> tuple[float, bool]:
        row = ROWS - 1
        while row > 0 and state[row * COLUMNS + action]:
            row -= 1
        return self._mark(state, row, action)

    def show(self, state: Array) -> str:
        lines = [[MARKS[mark] for mark in row] for row in self._cells(state)] + [list(map(str, range(COLUMNS)))]
        return "\n".join(map(" ".join, lines))
