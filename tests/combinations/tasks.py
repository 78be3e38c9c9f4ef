"""Tasks with any actions, masks, pictures and seats, in each pool that takes a user's. Rewards are noise."""

import math

import gymnasium
import numpy as np

from rlrun.tasks import Game, Space, Spaces, Task, compiled, dataclass

SIDE = 36
"""The least that net=nature_cnn takes."""
LENGTH = 6
LISTED = 200
"""The fewest actions for which env=pettingzoo turns a mask into a list."""


@dataclass
class Shaped:
    """Odd choices are legal at odd steps, and the first is always. `lean` and `pay` are there to be varied."""

    actions: str = "discrete"
    legal: str = ""
    picture: bool = False
    lean: float = 0.0
    pay: float = 1.0

    state_size = 2

    def spaces(self):
        action = {
            "discrete": Space.discrete(LISTED if self.legal == "lists" else 4),
            "multi-discrete": Space("multi-discrete", np.array([1, -1]), np.array([2, 2])),
            "multi-binary": Space("multi-binary", np.zeros(2, np.int8), np.ones(2, np.int8)),
            "continuous": Space.box([2, -1], [6, 0]),
            "unbounded": Space.box([-math.inf, 0], [math.inf, 1]),
        }[self.actions]
        shape = (SIDE, SIDE) if self.picture else (2,)
        obs = Space.box(np.zeros(shape), np.full(shape, 2))
        return Spaces(obs, action, masked=bool(self.legal), listed=self.legal == "lists")

    def reset(self, state, random):
        state[1] = random.random()

    def step(self, state, action, random):
        state[0] += 1
        return self.pay * random.random(), state[0] == LENGTH and state[1] < 0.5

    def observe(self, state, obs):
        for i in range(len(obs)):
            obs[i] = state[0] / LENGTH if i % 2 else state[1] + self.lean

    def mask(self, state, legal):
        for choice in range(len(legal)):
            legal[choice] = choice < 6 and (choice % 2 == 0 or state[0] % 2 == 1)

    def list_legal(self, state, ids):
        ids[0], ids[1] = 0, 1 + state[0]
        return 2


@compiled
@dataclass
class Solo(Shaped, Task):
    pass


@compiled
@dataclass
class Duel(Shaped, Game):
    def actor(self, state):
        return int(state[0]) % 2


def _gymnasium_space(space):
    if space.kind == "multi-discrete":
        return gymnasium.spaces.MultiDiscrete(space.counts, start=space.low)
    if space.kind == "continuous":
        return gymnasium.spaces.Box(space.low, space.high)
    return gymnasium.spaces.MultiBinary(space.size) if space.shape else gymnasium.spaces.Discrete(space.counts[0])


class GymSolo(gymnasium.Env):
    """With `mixed`, there is a vector beside the picture, for normalize.obs to work on."""

    def __init__(self, mixed=False, lean=0.0, pay=1.0, **params):
        self.task, self.mixed = Shaped(lean=lean, pay=pay, **params), mixed
        self.spaces = self.task.spaces()
        seen, self.action_space = map(_gymnasium_space, (self.spaces.obs, self.spaces.action))
        beside = gymnasium.spaces.Box(0, LENGTH, (2,))
        self.observation_space = gymnasium.spaces.Dict(picture=seen, state=beside) if mixed else seen

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = np.zeros(2)
        self.task.reset(self.state, self.np_random)
        return self.show()

    def step(self, action):
        assert self.action_space.contains(action), action
        reward, terminated = self.task.step(self.state, action, self.np_random)
        obs, info = self.show()
        return obs, reward, bool(terminated), False, info

    def show(self):
        obs, legal = np.zeros(self.spaces.obs.shape, np.float32), np.zeros(self.spaces.mask_width, np.int8)
        obs.flat[::2], obs.flat[1::2] = self.state[1] + self.task.lean, self.state[0] / LENGTH
        self.task.mask(self.state, legal)
        obs = {"picture": obs, "state": self.state.astype(np.float32)} if self.mixed else obs
        return obs, {"action_mask": legal} if self.spaces.masked else {}


def zoo_duel(**params):
    from pettingzoo import AECEnv

    class Turns(AECEnv):
        def __init__(self):
            self.possible_agents, self.env = [0, 1], GymSolo(**params)

        def observation_space(self, agent):
            return self.env.observation_space

        def action_space(self, agent):
            return self.env.action_space

        def reset(self, seed=None, options=None):
            obs, info = self.env.reset(seed=seed)
            self.show(0, obs, 0.0, False, False, info)

        def step(self, action):
            self.show(1 - self.agent_selection, *self.env.step(action))

        def show(self, seat, obs, reward, terminated, truncated, info):
            self.agent_selection, self.obs, self.rewards = seat, obs, {1 - seat: reward, seat: -reward}
            self.terminations, self.truncations, self.infos = (
                dict.fromkeys((0, 1), each) for each in (terminated, truncated, info)
            )

        def observe(self, agent):
            return self.obs

    return Turns()


def first_legal(obs, legal):
    """Baselines for algo=scripted, named for the actions that they give."""
    return int(np.flatnonzero(legal)[0]) if len(legal) else 0


def multi_discrete(obs):
    return [1, -1]


def multi_binary(obs):
    return [0, 0]


def continuous(obs):
    return [3.0, 0.0]


def torque(obs):
    return [0.5]
