import itertools
from dataclasses import dataclass

from rlrun.contract import Space, Spaces
from rlrun.envs.task import Canvas, Task
from rlrun.jit import Array, Random, compiled
from rlrun.settings import setting

X, Y = range(2)
NORTH, EAST, SOUTH, WEST = range(4)


@compiled
@dataclass
class Detour(Task):
    """Walk round two walls to the far corner. Nothing pays but arriving."""

    size: int = setting(13, "Cells along a side of the room.", least=6, most=1000)

    state_size = 2

    @property
    def max_steps(self) -> int:  # type: ignore[override]
        return 7 * self.size

    def spaces(self) -> Spaces:
        """It sees its place, as shares of the room's width and height."""
        return Spaces(Space.box([0, 0], [1, 1]), Space.discrete(4))

    def reset(self, state: Array, random: Random) -> None:
        pass

    def step(self, state: Array, action: int, random: Random) -> tuple[float, bool]:
        x, y = state[X] + (action == EAST) - (action == WEST), state[Y] + (action == NORTH) - (action == SOUTH)
        if 0 <= x < self.size and 0 <= y < self.size and not self.is_wall(x, y):
            state[X], state[Y] = x, y
        arrived = state[X] == state[Y] == self.size - 1
        return 1.0 * arrived, arrived

    def is_wall(self, x: float, y: float) -> bool:
        """One rises from the bottom, and the other hangs from the top."""
        third, reach = self.size // 3, self.size * 2 // 3
        return (x == third and y < reach) or (x == 2 * third and y >= self.size - reach)

    def observe(self, state: Array, obs: Array) -> None:
        obs[0], obs[1] = state[X] / (self.size - 1), state[Y] / (self.size - 1)

    def draw(self, state: Array, canvas: Canvas) -> None:
        side = 1.8 / self.size

        def centre(x: float, y: float) -> tuple[float, float]:
            return (x + 0.5) * side - 0.9, (y + 0.5) * side - 0.9

        canvas.box((0, 0), 1.8, 1.8, "gainsboro")
        for x, y in itertools.product(range(self.size), repeat=2):
            if self.is_wall(x, y):
                canvas.box(centre(x, y), side, side, "slategrey")
        canvas.box(centre(self.size - 1, self.size - 1), side, side, "gold")
        canvas.disc(centre(state[X], state[Y]), side / 2, "steelblue")
