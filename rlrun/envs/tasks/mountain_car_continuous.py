from dataclasses import dataclass

from rlrun.contract import Space, Spaces
from rlrun.envs.tasks.mountain_car import Valley
from rlrun.jit import Array, Random, compiled
from rlrun.jit.maths import clip
from rlrun.settings import setting


@compiled
@dataclass
class MountainCarContinuous(Valley):
    """Reach the flag on little fuel, with a throttle from -1 to 1."""

    goal_position: float = setting(0.45, "Where the flag stands.")
    power: float = setting(0.0015, "The engine's push at full throttle.")

    max_steps = 999

    def spaces(self) -> Spaces:
        return Spaces(self.observation_space(), Space.box([-1], [1]))

    def step(self, state: Array, action: Array, random: Random) -> tuple[float, bool]:
        arrived = self.drive(state, clip(action[0], -1.0, 1.0) * self.power)
        return 100.0 * arrived - 0.1 * action[0] * action[0], arrived
