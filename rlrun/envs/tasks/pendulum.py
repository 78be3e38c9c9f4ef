import math
from dataclasses import dataclass

from rlrun.contract import Space, Spaces
from rlrun.envs.task import Canvas, Task
from rlrun.jit import Array, Random, compiled
from rlrun.jit.maths import clip, sincos, wrap_angle
from rlrun.settings import setting


@compiled
@dataclass
class Pendulum(Task):
    """Swing a rod upright with a weak motor, and hold it there."""

    g: float = setting(10.0, "Gravity, in m/s².")
    m: float = setting(1.0, "The rod's mass, in kg.", above=0)
    l: float = setting(1.0, "The rod's length, in m.", above=0)  # noqa: E741
    dt: float = setting(0.05, "Seconds in a step.", above=0)
    max_speed: float = setting(8.0, "In radians a second.", above=0)
    max_torque: float = setting(2.0, "In either direction.", above=0)

    state_size = 2
    max_steps = 200

    def spaces(self) -> Spaces:
        obs = Space.box([-1, -1, -self.max_speed], [1, 1, self.max_speed])
        return Spaces(obs, Space.box([-self.max_torque], [self.max_torque]))

    def reset(self, state: Array, random: Random) -> None:
        state[0], state[1] = random.uniform(-math.pi, math.pi), random.uniform(-1, 1)

    def step(self, state: Array, action: Array, random: Random) -> tuple[float, bool]:
        angle, speed = state[0], state[1]
        torque = clip(action[0], -self.max_torque, self.max_torque)
        cost = angle * angle + 0.1 * speed * speed + 0.001 * torque * torque
        acceleration = (1.5 * self.g * self.m * self.l * sincos(angle)[0] + 3 * torque) / (self.m * self.l * self.l)
        speed = clip(speed + acceleration * self.dt, -self.max_speed, self.max_speed)
        state[0], state[1] = wrap_angle(angle + speed * self.dt), speed
        return -cost, False

    def observe(self, state: Array, obs: Array) -> None:
        obs[1], obs[0] = sincos(state[0])
        obs[2] = state[1]

    def draw(self, state: Array, canvas: Canvas) -> None:
        canvas.line([(0, 0), (-0.8 * math.sin(state[0]), 0.8 * math.cos(state[0]))], 0.1, "steelblue")
        canvas.disc((0, 0), 0.06)
