"""Finds a Gymnasium environment, and translates its conventions into the contract's."""

import contextlib
import functools
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces as gym_spaces

from rlrun import user_code
from rlrun.contract import Space, Spaces
from rlrun.envs.gym import close_quietly
from rlrun.envs.task import Task
from rlrun.errors import BadInput, first_line, suggest

MaskReader = Callable[[Any, Any], Any]


@dataclass(frozen=True)
class GymTask:
    make: Callable[[], Any]
    read_mask: MaskReader | None
    spaces: Spaces
    max_steps: int | None
    source_hash: str | None


def find(task: str, params: dict[str, Any], origin: Path) -> GymTask:
    constructor, max_steps, source_hash = _constructor(task, origin)

    def make() -> Any:
        return constructor(**deepcopy(params))

    try:
        env = make()
    except Exception as error:
        given = f" with {', '.join(f'env.params.{name}' for name in params)}" if params else ""
        reason = first_line(error).partition(" was raised from the environment creator")[0]
        raise BadInput(f"task={task} could not be made{given}: {reason}") from error
    if not isinstance(env, gymnasium.Env):
        raise BadInput(f"task={task} gives a {type(env).__name__}, which is not a gymnasium.Env.")
    with contextlib.ExitStack() as stack:
        stack.callback(close_quietly, env)
        obs, action = (_space(env, name, task) for name in ("observation_space", "action_space"))
        try:
            _, info = env.reset(seed=0)
            read_mask = None if action.kind == "continuous" else _mask_reader(env, info)
            mask_width = np.size(read_mask(env, info)) if read_mask else 0
        except Exception as error:
            raise BadInput(f"task={task} could not be reset to give (obs, info): {first_line(error)}") from error
    spaces = Spaces(obs, action, masked=read_mask is not None)
    if mask_width != spaces.mask_width:
        raise BadInput(f"task={task} has {spaces.mask_width} actions, but its mask has {mask_width} entries.")
    return GymTask(make, read_mask, spaces, max_steps, source_hash)


def _constructor(task: str, origin: Path) -> tuple[Callable[..., Any], int | None, str | None]:
    place, _, name = task.rpartition(":")
    source_hash = None
    if place:
        # As in gymnasium.make, "module:Id-v0" imports a module that registers the id.
        source_hash = user_code.load_module(task, "task", origin).digest
        if name not in gymnasium.registry or hasattr(user_code.load_module(task, "task", origin).module, name):
            constructor, _ = user_code.load(task, "task", origin)
            if isinstance(constructor, type) and issubclass(constructor, Task):
                raise BadInput(f"task={task} is a compiled task, which needs env=batched.")
            return constructor, None, source_hash
    if name not in gymnasium.registry:
        raise BadInput(f"task={task} is not a Gymnasium id. {_suggest_id(name)}")
    # The pool applies the time limit, so that env.max_steps can raise it too. -1 leaves Gymnasium's out.
    make = functools.partial(gymnasium.make, name, max_episode_steps=-1, disable_env_checker=True)
    return make, gymnasium.spec(name).max_episode_steps, source_hash


def _suggest_id(name: str) -> str:
    advice = suggest(name, gymnasium.registry)
    return advice if advice.endswith("?") else "If a package registers it, write task=PACKAGE:ID."


def _space(env: Any, name: str, task: str) -> Space:
    match space := getattr(env, name, None):
        case gym_spaces.Discrete():
            return Space.discrete(int(space.n), int(space.start))
        case gym_spaces.MultiDiscrete():
            return Space("multi-discrete", space.start.copy(), (space.start + space.nvec - 1).astype(space.dtype))
        case gym_spaces.MultiBinary():
            return Space("multi-binary", np.zeros(space.shape, np.int8), np.ones(space.shape, np.int8))
        case gym_spaces.Box() if space.low.size and (name == "observation_space" or space.low.dtype.kind == "f"):
            return Space.box(space.low, space.high, np.float32 if space.dtype == np.float16 else space.dtype)
    raise BadInput(
        f"task={task} has the {name} {space}, which env=gym does not take. "
        "Use Box (of floats, for actions), Discrete, MultiDiscrete or MultiBinary."
    )


def _mask_reader(env: Any, info: dict[str, Any]) -> MaskReader | None:
    if "action_mask" in info:
        return lambda _, info: _flat(info.get("action_mask"))
    if env.has_wrapper_attr("action_masks"):
        return lambda env, _: _flat(env.get_wrapper_attr("action_masks")())
    return None


def _flat(mask: Any) -> Any:
    """Gymnasium writes a multi-discrete mask as a tuple with one array for each branch."""
    return None if mask is None else np.hstack(mask) if isinstance(mask, tuple) else np.ravel(mask)
