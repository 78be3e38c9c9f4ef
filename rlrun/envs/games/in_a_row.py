"""What games of marks on a board have in common."""

import numpy as np

from rlrun.contract import Space, Spaces
from rlrun.envs.game import Game
from rlrun.envs.task import Canvas
from rlrun.jit import Array, Random

DIRECTIONS = (0, 1), (1, 0), (1, 1), (1, -1)
MOVES = -1
MARKS, COLOURS = ".XO", ("white", "tomato", "gold")


class InARow(Game):
    """The state is the cells, row by row from the top, as 0 or 1 + a seat, and then the count of moves.

    A seat sees [row, column, whose]: first its own marks, and then the other's.
    """

    rows: int
    columns: int
    line: int

    def _spaces(self, actions: int) -> Spaces:
        shape = self.rows, self.columns, 2
        board = Space("multi-binary", np.zeros(shape, np.int8), np.ones(shape, np.int8))
        return Spaces(board, Space.discrete(actions), masked=True)

    def reset(self, state: Array, random: Random) -> None:
        pass

    def actor(self, state: Array) -> int:
        return int(state[MOVES]) % 2

    def observe(self, state: Array, obs: Array) -> None:
        own = 1 + self.actor(state)
        for cell in range(self.rows * self.columns):
            obs[2 * cell], obs[2 * cell + 1] = state[cell] == own, state[cell] == 3 - own

    def mask(self, state: Array, legal: Array) -> None:
        for action in range(len(legal)):
            legal[action] = state[action] == 0

    def _mark(self, state: Array, row: int, column: int) -> tuple[float, bool]:
        state[row * self.columns + column] = 1 + self.actor(state)
        state[MOVES] += 1
        for down, right in DIRECTIONS:
            if (
                1 + self._run(state, row, column, down, right) + self._run(state, row, column, -down, -right)
                >= self.line
            ):
                return 1.0, True
        return 0.0, state[MOVES] == self.rows * self.columns

    def _run(self, state: Array, row: int, column: int, down: int, right: int) -> int:
        mark, length = state[row * self.columns + column], 0
        row, column = row + down, column + right
        while 0 <= row < self.rows and 0 <= column < self.columns and state[row * self.columns + column] == mark:
            row, column, length = row + down, column + right, length + 1
        return length

    def _cells(self, state: Array) -> Array:
        return state[:MOVES].astype(int).reshape(self.rows, self.columns)

    def draw(self, state: Array, canvas: Canvas) -> None:
        side = 1.9 / max(self.rows, self.columns)
        canvas.box((0, 0), self.columns * side, self.rows * side, "steelblue")
        for (row, column), mark in np.ndenumerate(self._cells(state)):
            centre = (column + 0.5 - self.columns / 2) * side, (self.rows / 2 - row - 0.5) * side
            canvas.disc(centre, 0.4 * side, COLOURS[mark])
