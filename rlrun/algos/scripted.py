"""`algo=scripted`: a user's own rule, scored on the same episodes as the learners."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from rlrun import user_code
from rlrun.algos.agent import Agent, AlgorithmSettings, Supplies
from rlrun.contract import Batch
from rlrun.contract.reading import UNKNOWN
from rlrun.contract.spaces import structured
from rlrun.errors import BadInput
from rlrun.jit import Array
from rlrun.settings import setting

OPTIONAL_ARGUMENTS = "legal", "t", "rng"
CHECKED_CALLS = 64
KEY = "algo.function"


@dataclass
class Settings(AlgorithmSettings):
    """Calls a Python function for each action, and learns nothing."""

    function: str = setting("", "path/file.py:name or module:name of f(obs), which may also take legal, t and rng.")

    def __post_init__(self) -> None:
        if not self.function:
            raise BadInput("algo=scripted needs algo.function=path/file.py:name.")

    def learner(self, supplies: Supplies) -> Agent:
        return Scripted(supplies.batch, find(self.function, KEY, supplies.origin)[0], KEY)

    def input_hashes(self, origin: Path) -> dict[str, str]:
        return {KEY: find(self.function, KEY, origin)[1]}


def _wanted(function: Callable[..., Any]) -> list[str]:
    return [name for name in OPTIONAL_ARGUMENTS if name in inspect.signature(function).parameters]


def find(reference: str, key: str, origin: Path) -> tuple[Callable[..., Any], str]:
    """The function, and a hash of its source."""
    function, digest = user_code.load(reference, key, origin)
    try:
        inspect.signature(function).bind("obs", **dict.fromkeys(_wanted(function)))
    except (TypeError, ValueError):
        raise BadInput(f"{key}={reference} must be a function of obs. It may also take legal, t and rng.") from None
    return function, digest


class Scripted(Agent):
    def __init__(self, batch: Batch, function: Callable[..., Any], key: str) -> None:
        self.batch, self.function, self.wanted, self.key = batch, function, _wanted(function), key
        self.calls, self.consistent = 0, True

    def act(self) -> None:
        batch, space = self.batch, self.batch.spaces.action
        for env in np.flatnonzero(batch.asks).tolist():
            action = self._call(env)
            if self.calls < CHECKED_CALLS:
                self.calls += 1
                self.consistent &= np.array_equal(action, self._call(env))
            batch.action[env] = space.to_batch(action)
            if not batch.is_legal(env):
                raise ValueError(
                    f"{self.key} returned {action}, which is not legal in environment {env // batch.spaces.seats}"
                )

    def _call(self, env: int) -> Array:
        batch, spaces = self.batch, self.batch.spaces
        extras: dict[str, Any] = {}
        if "legal" in self.wanted:
            extras["legal"] = batch.mask(env)
        if "t" in self.wanted:
            extras["t"] = int(batch.t[env])
        if "rng" in self.wanted:
            extras["rng"] = np.random.default_rng([batch.episode_seed[env], 1 + batch.t[env]])
        obs = structured(spaces.obs, batch.obs[env])
        if spaces.reading and spaces.reading.hidden:
            obs[spaces.reading.hidden] = UNKNOWN
        returned = self.function(obs, **extras)
        action, space = np.asarray(returned), spaces.action
        if action.dtype.kind in "biuf" and action.size == space.size:
            action = action.reshape(space.shape).astype(space.dtype if space.kind == "continuous" else np.float64)
            if space.contains(action):
                return action
        raise ValueError(f"{self.key} returned {returned!r}, but actions are {space.kind}, {space.low} to {space.high}")

    def observe(self) -> None:
        pass

    def wants_update(self) -> bool:
        return False

    def why_inexact(self) -> str | None:
        return None if self.consistent else "algo.function gave two different actions for the same arguments"
