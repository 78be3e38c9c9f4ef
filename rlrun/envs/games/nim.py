from dataclasses import dataclass

from rlrun.contract import Space, Spaces
from rlrun.envs.game import Game
from rlrun.envs.task import Canvas
from rlrun.jit import Array, Random, compiled
from rlrun.settings import setting

STONES, SEAT = range(2)


@compiled
@dataclass
class Nim(Game):
    """Take stones from one heap in turn. Whoever takes the last wins."""

    stones: int = setting(10, "In the heap at the start.", least=1, most=10_000)
    take: int = setting(2, "The most in a move. Action a takes a + 1.", least=1, most=10_000)

    state_size = 2
    search_depth = 1  # Its appraisal is exact.

    def spaces(self) -> Spaces:
        return Spaces(Space.discrete(self.stones + 1), Space.discrete(self.take), masked=True)

    def reset(self, state: Array, random: Random) -> None:
        state[STONES] = self.stones

    def actor(self, state: Array) -> int:
        return int(state[SEAT])

    def step(self, state: Array, action: int, random: Random) -> tuple[float, bool]:
        state[STONES] -= action + 1
        state[SEAT] = 1 - state[SEAT]
        return 1.0 * (state[STONES] == 0), state[STONES] == 0

    def observe(self, state: Array, obs: Array) -> None:
        obs[0] = state[STONES]

    def mask(self, state: Array, legal: Array) -> None:
        for action in range(self.take):
            legal[action] = action < state[STONES]

    def appraise(self, state: Array) -> float:
        return 1.0 if int(state[STONES]) % (self.take + 1) else -1.0

    def show(self, state: Array) -> str:
        return f"{'o' * int(state[STONES])} ({state[STONES]:.0f} left; action a takes a + 1)"

    def draw(self, state: Array, canvas: Canvas) -> None:
        side = 1.8 / self.stones
        for stone in range(int(state[STONES])):
            canvas.disc(((stone + 0.5) * side - 0.9, 0), 0.4 * side, "slategrey")
