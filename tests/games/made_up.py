"""Games that show how a game is seated."""

import math

from rlrun.tasks import Game, Space, Spaces, compiled, dataclass

MOVERS = 0, 0, 1, 1, 1, 0, 1


@compiled
@dataclass
class Scripted(Game):
    """Seats move in a fixed order. Move t pays the mover t + 1 and the other 100 (t + 1). A seat sees 10 × seat + t."""

    wrong_seat: int = 0
    wrong_id: int = 0
    state_size = 1

    def spaces(self):
        return Spaces(Space.box([0], [99]), Space.discrete(40), listed=True)

    def reset(self, state, random):
        pass

    def actor(self, state):
        return MOVERS[int(state[0]) % len(MOVERS)] + self.wrong_seat

    def step(self, state, action, random):
        state[0] += 1
        return state[0], state[0] == len(MOVERS)

    def other_reward(self, state, reward):
        return 100 * reward

    def observe(self, state, obs):
        obs[0] = 10 * self.actor(state) + state[0]

    def list_legal(self, state, ids):
        ids[0], ids[1] = state[0], 30 + self.wrong_id
        return 2


@compiled
@dataclass
class Unappraisable(Scripted):
    search_depth = 2

    def appraise(self, state):
        return math.nan


def take_one(obs):
    return 0


def take_most(obs, legal):
    return int(legal[1])
