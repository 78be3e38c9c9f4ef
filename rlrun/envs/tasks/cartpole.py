import math
from dataclasses import dataclass

from rlrun.contract import Space, Spaces
from rlrun.contract.knowledge import Knowledge
from rlrun.envs.task import Canvas, Task
from rlrun.jit import Array, Random, compiled
from rlrun.jit.maths import sincos
from rlrun.settings import setting


@compiled
@dataclass
class CartPole(Task):
    """Balance a pole by pushing its cart left or right (Barto, Sutton and Anderson, 1983)."""

    gravity: float = setting(9.8, "m/s².")
    masscart: float = setting(1.0, "kg.", above=0)
    masspole: float = setting(0.1, "kg.", above=0)
    length: float = setting(0.5, "Half the pole's length, in m.", above=0)
    force_mag: float = setting(10.0, "The push, in N.")
    tau: float = setting(0.02, "Seconds in a step.", above=0)
    x_threshold: float = setting(2.4, "The distance from the centre that ends an episode.", above=0)
    theta_threshold_radians: float = setting(math.radians(12), "The lean that ends an episode.", above=0)
    sutton_barto_reward: bool = setting(False, "Pay -1 for a fall, instead of 1 for each step.")

    state_size = 4
    max_steps = 500

    def spaces(self) -> Spaces:
        high = [2 * self.x_threshold, math.inf, 2 * self.theta_threshold_radians, math.inf]
        return Spaces(Space.box([-bound for bound in high], high), Space.discrete(2))

    def knowledge(self) -> Knowledge:
        return Knowledge(low=[-math.inf, -3, -math.inf, -3.5], high=[math.inf, 3, math.inf, 3.5])

    def reset(self, state: Array, random: Random) -> None:
        for i in range(4):
            state[i] = random.uniform(-0.05, 0.05)

    def step(self, state: Array, action: int, random: Random) -> tuple[float, bool]:
        speed, spin = state[1], state[3]
        sin, cos = sincos(state[2])
        per_mass = 1 / (self.masscart + self.masspole)
        pole_share = self.masspole * per_mass
        push = (2 * action - 1) * self.force_mag * per_mass + pole_share * self.length * spin * spin * sin
        spin_rate = (self.gravity * sin - cos * push) / (self.length * (4 / 3 - pole_share * cos * cos))
        state[0] += self.tau * speed
        state[1] += self.tau * (push - pole_share * self.length * spin_rate * cos)
        state[2] += self.tau * spin
        state[3] += self.tau * spin_rate
        fell = (abs(state[0]) > self.x_threshold) | (abs(state[2]) > self.theta_threshold_radians)
        return (0.0 - fell if self.sutton_barto_reward else 1.0), fell

    def observe(self, state: Array, obs: Array) -> None:
        obs[0], obs[1], obs[2], obs[3] = state[0], state[1], state[2], state[3]

    def draw(self, state: Array, canvas: Canvas) -> None:
        x, reach = state[0] / self.x_threshold, 2 * self.length / self.x_threshold
        canvas.line([(-1, -0.25), (1, -0.25)])
        canvas.box((x, -0.2), 0.2, 0.1, "steelblue")
        canvas.line([(x, -0.15), (x + reach * math.sin(state[2]), reach * math.cos(state[2]) - 0.15)], 0.03, "peru")


@compiled
@dataclass
class CartPoleNoVel(CartPole):
    """CartPole with its two velocities hidden, which a policy must infer."""

    def spaces(self) -> Spaces:
        high = [2 * self.x_threshold, 2 * self.theta_threshold_radians]
        return Spaces(Space.box([-bound for bound in high], high), Space.discrete(2))

    def knowledge(self) -> Knowledge:
        return Knowledge()

    def observe(self, state: Array, obs: Array) -> None:
        obs[0], obs[1] = state[0], state[2]
