"""A PettingZoo game that is cut off."""

from gymnasium.spaces import Discrete
from pettingzoo import AECEnv


class CutOff(AECEnv):
    """The seats take turns, and move t pays the mover t + 1. A seat sees 10 × seat + t."""

    def __init__(self, moves=2, stray=0):
        self.possible_agents, self.moves, self.stray = [0, 1], moves, stray

    def observation_space(self, agent):
        return Discrete(20)

    def action_space(self, agent):
        return Discrete(2)

    def reset(self, seed=None, options=None):
        self.t = self.agent_selection = 0
        self.terminations, self.infos = {0: False, 1: False}, {0: {}, 1: {}}

    def observe(self, agent):
        return 10 * agent + self.t + self.stray * (agent != self.agent_selection)

    def step(self, action):
        self.t += 1
        self.rewards = {self.agent_selection: self.t, 1 - self.agent_selection: 0}
        self.agent_selection, self.truncations = self.t % 2, dict.fromkeys((0, 1), self.t == self.moves)
