from dataclasses import dataclass

import numpy as np

from rlrun.contract import Space, Spaces
from rlrun.envs.task import Canvas, Task
from rlrun.jit import Array, Random, compiled, fill
from rlrun.settings import setting

BALL_ROW, BALL_COLUMN, PADDLE = range(3)


@compiled
@dataclass
class Catch(Task):
    """Move a paddle under a falling ball, from pixels (Mnih et al., 2014)."""

    rows: int = setting(10, "Of the board.", least=2, most=256)
    columns: int = setting(5, "Of the board.", least=1, most=256)
    cell: int = setting(1, "Pixels along the side of a cell.", least=1, most=16)

    state_size = 3

    def spaces(self) -> Spaces:
        shape = self.rows * self.cell, self.columns * self.cell, 1
        return Spaces(Space.box(np.zeros(shape), np.full(shape, 255), np.uint8), Space.discrete(3))

    def reset(self, state: Array, random: Random) -> None:
        state[BALL_COLUMN], state[PADDLE] = random.below(self.columns), self.columns // 2

    def step(self, state: Array, action: int, random: Random) -> tuple[float, bool]:
        state[PADDLE] = min(max(state[PADDLE] + action - 1, 0), self.columns - 1)
        state[BALL_ROW] += 1
        if state[BALL_ROW] < self.rows - 1:
            return 0.0, False
        return (1.0 if state[PADDLE] == state[BALL_COLUMN] else -1.0), True

    def observe(self, state: Array, obs: Array) -> None:
        fill(obs, 0)
        self._light(obs, min(int(state[BALL_ROW]), self.rows - 1), int(state[BALL_COLUMN]))
        self._light(obs, self.rows - 1, int(state[PADDLE]))

    def _light(self, obs: Array, row: int, column: int) -> None:
        for y in range(row * self.cell, (row + 1) * self.cell):
            fill(obs[(y * self.columns + column) * self.cell :][: self.cell], 255)

    def draw(self, state: Array, canvas: Canvas) -> None:
        side = 2 / max(self.rows, self.columns)

        def centre(row: float, column: float) -> tuple[float, float]:
            return (column + 0.5 - self.columns / 2) * side, (self.rows / 2 - row - 0.5) * side

        canvas.box((0, 0), self.columns * side, self.rows * side, "whitesmoke")
        canvas.box(centre(self.rows - 1, state[PADDLE]), side, side / 2, "steelblue")
        canvas.disc(centre(state[BALL_ROW], state[BALL_COLUMN]), side / 3, "tomato")
