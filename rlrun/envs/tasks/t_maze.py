from dataclasses import dataclass

from rlrun.contract import Space, Spaces
from rlrun.envs.task import Canvas, Task
from rlrun.jit import Array, Random, compiled
from rlrun.settings import setting

X, Y, GOAL, MOVED = range(4)
NORTH, EAST, SOUTH, WEST = range(4)


@compiled
@dataclass
class TMaze(Task):
    """Walk a corridor, and turn to the side that was shown at the first step (Bakker, 2002)."""

    length: int = setting(10, "Steps from the start to the junction.", least=1, most=100_000)

    state_size = 4

    @property
    def max_steps(self) -> int:  # type: ignore[override]
        return 10 * self.length

    def spaces(self) -> Spaces:
        """It sees whether the goal is north, or south, and whether it is in the corridor, or at the junction."""
        return Spaces(Space.box([0] * 4, [1] * 4), Space.discrete(4))

    def reset(self, state: Array, random: Random) -> None:
        state[GOAL] = 2 * random.below(2) - 1

    def step(self, state: Array, action: int, random: Random) -> tuple[float, bool]:
        state[MOVED] = 1
        across, up = (action == EAST) - (action == WEST), (action == NORTH) - (action == SOUTH)
        if up and state[X] == self.length:
            state[Y] = up
            return (4.0 if up == state[GOAL] else -4.0), True
        if up or not 0 <= state[X] + across <= self.length:
            return -0.1, False
        state[X] += across
        return 0.0, False

    def observe(self, state: Array, obs: Array) -> None:
        cue = state[GOAL] * (1 - state[MOVED])
        obs[0], obs[1] = cue > 0, cue < 0
        obs[2], obs[3] = state[X] < self.length, state[X] == self.length

    def draw(self, state: Array, canvas: Canvas) -> None:
        side = 1.8 / max(self.length + 1, 3)
        end = self.length / 2 * side
        canvas.box((0, 0), (self.length + 1) * side, side, "gainsboro")
        canvas.box((end, 0), side, 3 * side, "gainsboro")
        canvas.box((end, state[GOAL] * side), side, side, "gold")
        canvas.disc((state[X] * side - end, state[Y] * side), side / 3, "steelblue")
