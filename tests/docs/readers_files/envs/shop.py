import gymnasium
from gymnasium import spaces


class Shop(gymnasium.Env):
    observation_space, action_space = spaces.Discrete(5), spaces.Discrete(5)

    def __init__(self, days=365):
        self.days = days

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.day = 0
        return 0, {}

    def step(self, action):
        self.day += 1
        demand = int(self.np_random.integers(5))
        return demand, float(min(action, demand)), self.day == self.days, False, {}
