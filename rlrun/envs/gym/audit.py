"""Where an environment departs from Gymnasium's interface in ways that a run would pass over."""

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from rlrun.envs.gym.slot import Recipe, close_quietly
from rlrun.envs.gym.watchdog import guarded
from rlrun.envs.infos import NUMBERS
from rlrun.envs.variation import last_values
from rlrun.errors import first_line

STEPS = 20


def findings(recipe: Recipe, limit: int) -> list[str]:
    try:
        with guarded(recipe.timeout and recipe.timeout * STEPS), contextlib.ExitStack() as stack:
            stack.callback(close_quietly, env := recipe.make(limit, last_values(recipe.varied)))
            return list(dict.fromkeys(_play(recipe, env)))
    except Exception as error:
        return [f"Played by itself from the seed 0, it raised {first_line(error)}"]


def _play(recipe: Recipe, env: Any) -> Iterator[str]:
    obs, info = env.reset(seed=0)
    action, random = recipe.raw.action, np.random.default_rng(0)
    env.action_space.seed(0)
    for _ in range(STEPS):
        yield from _of_observation(recipe, obs)
        chosen = env.action_space.sample()
        if recipe.read_mask:
            branches = np.split(np.asarray(recipe.read_mask(env, info)), np.cumsum(action.counts)[:-1])
            chosen = action.from_batch(np.array([random.choice(np.flatnonzero(legal)) for legal in branches]))[0]
        obs, reward, terminated, truncated, info = env.step(chosen)
        if not isinstance(reward, NUMBERS):
            yield f"The reward is a {type(reward).__name__}, not a number."
        for name, flag in ("terminated", terminated), ("truncated", truncated):
            if not isinstance(flag, bool | np.bool_):
                yield f"{name} is a {type(flag).__name__}, not a bool."
        if terminated or truncated:
            return


def _of_observation(recipe: Recipe, obs: Any) -> Iterator[str]:
    for field in recipe.raw.obs.fields:
        given, space = np.asarray(field.pick(obs)), field.space
        if given.shape != space.shape:
            yield f"{field.name} has the shape {list(given.shape)}, but its space has {list(space.shape)}."
        whole = space.kind != "continuous" and given.dtype.kind in "biu"
        if not (whole or np.can_cast(given.dtype, space.dtype)):
            yield f"{field.name} is of type {given.dtype}, but its space is of {space.dtype}."
