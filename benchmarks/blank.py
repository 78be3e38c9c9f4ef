"""A task of any size that costs almost nothing, so that only rlrun is timed."""

from rlrun.tasks import Space, Spaces, Task, compiled, dataclass, setting


@compiled
@dataclass
class Blank(Task):
    obs: int = setting(11, "Numbers in an observation.", least=1)
    actions: int = setting(3, "Choices, or numbers in an action.", least=1)

    state_size = 1
    max_steps = 100

    def spaces(self):
        return Spaces(Space.box([-1] * self.obs, [1] * self.obs), Space.discrete(self.actions))

    def reset(self, state, random):
        state[0] = random.random()

    def step(self, state, action, random):
        reward, state[0] = state[0] * (action % 2), random.random()
        return reward, state[0] < 0.01

    def observe(self, state, obs):
        phase, slope = state[0], 1 / self.obs
        for i in range(len(obs)):
            obs[i] = abs(slope * i - phase)


@compiled
@dataclass
class Continuous(Blank):
    def spaces(self):
        return Spaces(super().spaces().obs, Space.box([-1] * self.actions, [1] * self.actions))

    def step(self, state, action, random):
        reward, state[0] = state[0] * action[0], random.random()
        return reward, state[0] < 0.01
