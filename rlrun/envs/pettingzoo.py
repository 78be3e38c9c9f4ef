"""`env=pettingzoo`: games of two players in PettingZoo's turn-based interface, in the pool of `env=gym`."""

import contextlib
import functools
from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from rlrun import user_code
from rlrun.contract import Spaces
from rlrun.contract.game import SEATS
from rlrun.contract.legal import MOST_LISTED
from rlrun.envs import pipeline as pipelines
from rlrun.envs.gym import SlotSettings
from rlrun.envs.params import as_declared, declared_kinds, located
from rlrun.envs.pool import OpenedTask
from rlrun.errors import BadInput, first_line, require_extra, suggest

MASK = "action_mask"
LEAST_LISTED, LISTED_SHARE = 200, 1 / 8
"""Legal actions are lists in a game with this many, of which at most this share is legal at the start."""


@dataclass
class Settings(SlotSettings):
    """A PettingZoo game of two players who take turns, by its id or as file.py:env."""

    default_task = "tictactoe_v3"

    def open(self, task: str, origin: Path, pipeline: pipelines.Settings) -> OpenedTask:
        from rlrun.envs.gym.slot import Recipe, close_quietly
        from rlrun.envs.gym.watchdog import guarded

        self.refuse_varied("pettingzoo")
        constructor, source_hash = _constructor(task, origin)
        self.params = as_declared(self.params, declared_kinds(constructor))
        make = functools.partial(Turns, constructor, located(self.params, origin))
        try:
            with guarded(self.timeout), contextlib.ExitStack() as stack:
                stack.callback(close_quietly, turns := make(0, {}))
                spaces = turns.spaces(task)
        except BadInput:
            raise
        except Exception as error:
            raise BadInput(f"task={task} could not be made and reset: {first_line(error)}") from error
        read_mask = (lambda turns, _: turns.mask) if spaces.masked else None
        recipe = Recipe(make, read_mask, spaces, pipeline, self.timeout, [(task, origin)] * (":" in task), {})
        return self.opened(recipe, source_hash, self.time_limit(None))


def _constructor(task: str, origin: Path) -> tuple[Callable[..., Any], str | None]:
    pettingzoo = require_extra("pettingzoo", "env=pettingzoo", "pettingzoo")
    if ":" in task:
        return user_code.load(task, "task", origin)
    ids = {name: name for name in pettingzoo.aec_registry}
    ids |= {name.removeprefix("classic/").replace("-v", "_v"): name for name in ids}
    if task not in ids:
        advice = suggest(task, (name for name in ids if "/" not in name))
        raise BadInput(f"task={task} is not one of PettingZoo's ids. {advice}")
    return functools.partial(pettingzoo.make, "aec", ids[task]), None


class Turns:
    """The game as one environment, which always shows the view of the seat to move."""

    def __init__(self, constructor: Callable[..., Any], params: dict[str, Any], limit: int, _: Any) -> None:
        self.env = constructor(**deepcopy(params))
        self.render, self.close = self.env.render, self.env.close
        self.agents = list(getattr(self.env, "possible_agents", ()))
        self.actor, self.other_reward, self.other_obs, self.mask = 0, 0.0, None, None
        self.limit = self.steps_left = limit

    def spaces(self, task: str) -> Spaces:
        from pettingzoo import AECEnv

        from rlrun.envs.gym.spaces import action_space, observation_space

        if not isinstance(self.env, AECEnv):
            raise BadInput(f"task={task} gives a {type(self.env).__name__}, which is not PettingZoo's AECEnv.")
        if len(self.agents) != SEATS:
            raise BadInput(f"task={task} has {len(self.agents)} players, and env=pettingzoo takes {SEATS}.")
        obs, action = (list(map(space, self.agents)) for space in (self.env.observation_space, self.env.action_space))
        if obs[0] != obs[1] or action[0] != action[1]:
            raise BadInput(f"The players of task={task} have different spaces, so one policy cannot take both seats.")
        self.reset(0)
        seen = _without_mask(obs[0].spaces) if hasattr(obs[0], "keys") else obs[0]
        seen = observation_space(type(obs[0])(seen) if isinstance(seen, dict) else seen, task)
        actions = action_space(action[0], task)
        if self.mask is None or actions.kind == "continuous":
            return Spaces(seen, actions, seats=SEATS)
        if np.size(self.mask) != actions.counts.sum():
            raise BadInput(f"task={task} has {actions.counts.sum()} actions, but a mask of {np.size(self.mask)}.")
        many = actions.kind == "discrete" and LEAST_LISTED <= np.size(self.mask) <= MOST_LISTED
        return Spaces(seen, actions, True, listed=many and bool(np.mean(self.mask) <= LISTED_SHARE), seats=SEATS)

    def reset(self, seed: int) -> tuple[Any, dict[str, Any]]:
        self.env.reset(seed=seed)
        self.steps_left = self.limit
        return self._view()

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        env, mover, other = self.env, self.agents[self.actor], self.agents[1 - self.actor]
        env.step(action)
        rewards, (obs, info) = env.rewards, self._view()
        self.other_reward, self.steps_left = rewards[other], self.steps_left - 1
        terminated, truncated = any(env.terminations.values()), any(env.truncations.values())
        cut_off = not terminated and (truncated or self.steps_left == 0)
        self.other_obs = _without_mask(env.observe(self.agents[1 - self.actor])) if cut_off else None
        return obs, rewards[mover], terminated, truncated, info

    def _view(self) -> tuple[Any, dict[str, Any]]:
        agent = self.env.agent_selection
        obs, info, self.actor = self.env.observe(agent), self.env.infos[agent], self.agents.index(agent)
        self.mask = obs.get(MASK, info.get(MASK)) if isinstance(obs, Mapping) else info.get(MASK)
        return _without_mask(obs), info


def _without_mask(members: Any) -> Any:
    if not isinstance(members, Mapping):
        return members
    rest = {key: value for key, value in members.items() if key != MASK}
    return rest["observation"] if list(rest) == ["observation"] else rest
