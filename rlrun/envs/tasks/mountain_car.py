import math
from dataclasses import dataclass

from rlrun.contract import Space, Spaces
from rlrun.envs.task import Canvas, Task
from rlrun.jit import Array, Random, compiled
from rlrun.jit.maths import clip, sincos
from rlrun.settings import setting


@dataclass
class Valley(Task):
    """A car too weak to climb the hill without first backing up the other side (Moore, 1990)."""

    gravity: float = setting(0.0025, "The pull of the steepest slope.")
    min_position: float = setting(-1.2, "Where the left wall stands.")
    max_position: float = setting(0.6, "The right end of the track.")
    max_speed: float = setting(0.07, "In either direction.", above=0)
    goal_position: float = setting(0.5, "Where the flag stands.")
    goal_velocity: float = setting(0.0, "The least speed at which passing the flag counts.")

    state_size = 2

    def observation_space(self) -> Space:
        return Space.box([self.min_position, -self.max_speed], [self.max_position, self.max_speed])

    def reset(self, state: Array, random: Random) -> None:
        state[0] = random.uniform(-0.6, -0.4)

    def drive(self, state: Array, push: float) -> bool:
        """Returns whether the car has reached the goal."""
        speed = clip(state[1] + push - self.gravity * sincos(3 * state[0])[1], -self.max_speed, self.max_speed)
        position = clip(state[0] + speed, self.min_position, self.max_position)
        speed = 0.0 if (position == self.min_position) & (speed < 0) else speed
        state[0], state[1] = position, speed
        return (position >= self.goal_position) & (speed >= self.goal_velocity)

    def observe(self, state: Array, obs: Array) -> None:
        obs[0], obs[1] = state[0], state[1]

    def draw(self, state: Array, canvas: Canvas) -> None:
        span = self.max_position - self.min_position

        def above(position: float, height: float) -> tuple[float, float]:
            return 2 * (position - self.min_position) / span - 1, 0.5 * math.sin(3 * position) + height

        canvas.line(above(self.min_position + span * i / 100, 0) for i in range(101))
        canvas.line([above(self.goal_position, 0), above(self.goal_position, 0.2)], 0.02, "gold")
        canvas.disc(above(state[0], 0.05), 0.05, "steelblue")


@compiled
@dataclass
class MountainCar(Valley):
    """Reach the flag soon, by pushing left, coasting or pushing right."""

    force: float = setting(0.001, "The engine's push.")

    max_steps = 200

    def spaces(self) -> Spaces:
        return Spaces(self.observation_space(), Space.discrete(3))

    def step(self, state: Array, action: int, random: Random) -> tuple[float, bool]:
        return -1.0, self.drive(state, (action - 1) * self.force)
