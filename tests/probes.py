"""Tiny tasks whose right answers are known. Each compiled one has a Gymnasium twin that runs the same methods."""

import math
import os
import signal
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import gymnasium
import numpy as np

import rlrun
from rlrun.contract import Space, Spaces
from rlrun.envs.task import Task
from rlrun.jit import compiled


@dataclass
class Probe(Task):
    """The state and the observation are the number of steps taken."""

    continuous: bool = False

    state_size = 1

    def spaces(self):
        return Spaces(Space.box([0], [math.inf]), Space.box([-1], [1]) if self.continuous else Space.discrete(2))

    def reset(self, state, random):
        pass

    def observe(self, state, obs):
        obs[0] = state[0]


@compiled
@dataclass
class Endless(Probe):
    """One state, which pays 1."""

    max_steps = 5

    def step(self, state, action, random):
        return 1.0, False


@compiled
@dataclass
class Counter(Probe):
    bad_obs_at: int = -1
    bad_reward_at: int = -1

    def step(self, state, action, random):
        state[0] += 1
        return (math.inf if state[0] == self.bad_reward_at else 0.1), False

    def observe(self, state, obs):
        obs[0] = math.nan if state[0] == self.bad_obs_at else state[0]


@compiled
@dataclass
class Chain(Probe):
    """Pays 1, 2 and 4, and ends."""

    offset: float = 0.0

    def step(self, state, action, random):
        state[0] += 1
        return 2.0 ** (state[0] - 1), state[0] == 3

    def observe(self, state, obs):
        obs[0] = state[0] + self.offset


@compiled
@dataclass
class Forced(Probe):
    """In the second state only action 1 is legal, and it pays -1. The mask is empty from `empty_at` on."""

    empty_at: int = 2

    def spaces(self):
        return Spaces(Space.box([0], [2]), Space.discrete(3), masked=True)

    def step(self, state, action, random):
        state[0] += 1
        return (0.0 if state[0] == 1 else -1.0 if action == 1 else 1000.0), state[0] == 2

    def mask(self, state, legal):
        for action in range(3):
            legal[action] = state[0] < self.empty_at and (state[0] == 0 or action == 1)


@compiled
@dataclass
class Lottery(Probe):
    """One step, which pays uniformly from 0 to 1."""

    def step(self, state, action, random):
        return random.random(), True


@compiled
@dataclass
class Hill(Probe):
    """One step, whose noisy pay is highest when `place` is 2."""

    place: float = 0.0

    def step(self, state, action, random):
        return 0.1 * random.random() - (self.place - 2) ** 2, True


@compiled
@dataclass
class Stray(Probe):
    """Walks out of its discrete space."""

    def spaces(self):
        return Spaces(Space.discrete(3), Space.discrete(2))

    def step(self, state, action, random):
        state[0] += 1
        return 0.0, False


@compiled
@dataclass
class Dial(Probe):
    """One step, with an action from 2 to 6, of which 3 is best."""

    def spaces(self):
        return Spaces(Space.box([0], [1]), Space.box([2], [6]))

    def step(self, state, action, random):
        return -((action[0] - 3.0) ** 2), True


class Twin(gymnasium.Env):
    def __init__(self, task):
        self.task, self.spaces = task, task.spaces()
        self.observation_space = gymnasium.spaces.Box(self.spaces.obs.low, self.spaces.obs.high)
        action = self.spaces.action
        discrete = action.kind == "discrete"
        self.action_space = (
            gymnasium.spaces.Discrete(action.counts[0]) if discrete else gymnasium.spaces.Box(action.low, action.high)
        )

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state, self.t = np.zeros(1), 0
        return self.show()

    def step(self, action):
        reward, terminated = self.task.step(self.state, action, self.np_random)
        self.t += 1
        obs, info = self.show()
        return obs, reward, terminated, self.t == self.task.max_steps, info

    def show(self):
        obs, legal = np.zeros(1, np.float32), np.zeros(self.spaces.mask_width, np.int8)
        self.task.observe(self.state, obs)
        self.task.mask(self.state, legal)
        return obs, {"action_mask": legal} if self.spaces.masked else {}


for _task in Endless, Counter, Chain, Forced, Lottery, Dial:
    globals()[f"Gym{_task.__name__}"] = lambda _task=_task, **params: Twin(_task(**params))


class GymSpaces(gymnasium.Env):
    """One step, in the spaces that are named. It raises on an action that is outside them or masked."""

    def __init__(self, obs="box", action="shifted", masked=False, endless=False):
        spaces = gymnasium.spaces
        named = {
            "box": spaces.Box(2, 6, (2,), np.float64),
            "many": spaces.Box(-1, 1, (17,)),
            "grid": spaces.Box(0, 255, (2, 3), np.uint8),
            "open": spaces.Box(-np.inf, np.inf, (1,)),
            "shifted": spaces.Discrete(3, start=-1),
            "branches": spaces.MultiDiscrete([2, 3], start=[5, -1]),
            "bits": spaces.MultiBinary(2),
            "text": spaces.Text(3),
        }
        self.observation_space, self.action_space = named[obs], named[action]
        self.masked, self.endless = masked, endless
        if masked:
            self.action_masks = lambda: [False, True, True, False, True]

    def reset(self, *, seed=None, options=None):
        self.observation_space.seed(seed)
        return self.observation_space.sample(), {}

    def step(self, action):
        assert self.action_space.contains(action), action
        assert not self.masked or (action[0] == 6 and action[1] != 0)
        return self.observation_space.sample(), float(np.all(action == -1)), not self.endless, False, {}


class GymUnseeded(gymnasium.Wrapper):
    def __init__(self):
        super().__init__(gymnasium.make("Pendulum-v1"))
        self.action_space = gymnasium.spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        return self.env.reset()

    def step(self, action):
        return self.env.step([action - 1.0])


class GymFragile(Twin):
    def __init__(self, fault="none"):
        super().__init__(Chain())
        self.fault, self.steps = fault, 0

    def step(self, action):
        self.steps += 1
        if self.steps == 50:
            faults = {"raise": lambda: 1 / 0, "exit": lambda: sys.exit(0), "none": lambda: None}
            faults.get(self.fault, lambda: os.kill(os.getpid(), signal.SIGKILL))()
        return super().step(action)


class Gate(rlrun.Listener):
    """Holds a run at step 2,000 for as long as there is a folder `gate`, in which it signs."""

    def on_metrics(self, row):
        if row["step"] == 2000 and Path("gate").is_dir():
            Path("gate", str(os.getpid())).touch()
            while Path("gate").is_dir():
                time.sleep(0.01)


def lean(obs):
    """Balances CartPole."""
    return int(obs[2] + 0.5 * obs[3] + 0.01 * obs[0] + 0.05 * obs[1] > 0)


def any_legal(obs, legal, t, rng):
    assert t == obs[0]
    return rng.choice(np.flatnonzero(legal))


def always_two(obs):
    return 2


def unseeded(obs):
    return np.random.default_rng().integers(2)


class GymMixed(gymnasium.Env):
    """One step. It pays for the action that a lit corner, a sign and a choice name between them."""

    def __init__(self):
        spaces = gymnasium.spaces
        extras = spaces.Tuple([spaces.Box(990, 1010, (2,), np.float64), spaces.Discrete(2, start=5)])
        self.observation_space = spaces.Dict(board=spaces.Box(0, 255, (4, 5, 1), np.uint8), extras=extras)
        self.action_space = spaces.Discrete(8)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        corner, sign, choice = self.np_random.integers(2, size=3)
        board, self.answer = np.zeros((4, 5, 1), np.uint8), 4 * corner + 2 * sign + choice
        board[-corner, -corner] = 255
        self.obs = {"board": board, "extras": (np.array([999.0 + 2 * sign, 1000]), 5 + choice)}
        return self.obs, {}

    def step(self, action):
        return self.obs, float(action == self.answer), True, False, {}


class GymUnlucky(gymnasium.Env):
    """Counts to 4, and then ends. An episode whose seed is a multiple of `every` breaks in its third step."""

    observation_space, action_space = gymnasium.spaces.Box(0, np.inf, (1,)), gymnasium.spaces.Discrete(2)

    def __init__(self, fault="raise", every=5, at=3):
        self.fault, self.every, self.at = fault, every, at

    def reset(self, *, seed=None, options=None):
        self.t, self.doomed = 0, seed > 0 and seed % self.every == 0
        return self.show(), {}

    def step(self, action):
        self.t += 1
        info = {"t": self.t, "name": "text", **({"last": {"action": action}} if self.t == 4 else {})}
        return self.show(), 1.0, self.t == 4, False, info

    def show(self):
        if self.doomed and self.t == self.at:
            if self.fault == "stuck":  # As in C, where no signal is heard.
                signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGURG])
            if self.fault in ("hang", "stuck"):
                time.sleep(1000)
            if self.fault == "kill":
                os.kill(os.getpid(), signal.SIGKILL)
            if self.fault == "raise":
                raise ValueError("bad luck")
        return np.array([self.t], np.float32)


@compiled
@dataclass
class Unlucky(Probe):
    """The same for a fifth of the episodes."""

    at: int = 3

    state_size = 2

    def reset(self, state, random):
        state[1] = random.below(5)

    def step(self, state, action, random):
        state[0] += 1
        return 1.0, state[0] == 4

    def observe(self, state, obs):
        if state[1] == 0 and state[0] == self.at:
            raise ValueError("bad luck")
        obs[0] = state[0]


class Doubled(gymnasium.RewardWrapper):
    def __init__(self, env, factor=2):
        super().__init__(env)
        self.factor = factor

    def reward(self, reward):
        return self.factor * reward
