"""Gymnasium's spaces as the contract's, and back."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from gymnasium import spaces

from rlrun.contract import Composite, Space
from rlrun.contract.spaces import Keys, nested
from rlrun.errors import BadInput


def observation_space(space: Any, task: str) -> Space | Composite:
    if not isinstance(space, spaces.Dict | spaces.Tuple):
        return _array_space(space, task, "observation")
    if not (members := list(_members(space, (), task))):
        raise BadInput(f"task={task} has an observation space with nothing in it.")
    return Composite(members)


def action_space(space: Any, task: str) -> Space:
    return _array_space(space, task, "action")


def _members(space: Any, keys: Keys, task: str) -> Iterator[tuple[Keys, Space]]:
    if isinstance(space, spaces.Dict | spaces.Tuple):
        for key, member in space.items() if isinstance(space, spaces.Dict) else enumerate(space):
            yield from _members(member, (*keys, key), task)
    else:
        yield keys, _array_space(space, task, "observation")


def _array_space(space: Any, task: str, role: str) -> Space:
    match space:
        case spaces.Discrete():
            return Space.discrete(int(space.n), int(space.start))
        case spaces.MultiDiscrete():
            return Space("multi-discrete", space.start.copy(), (space.start + space.nvec - 1).astype(space.dtype))
        case spaces.MultiBinary():
            return Space("multi-binary", np.zeros(space.shape, np.int8), np.ones(space.shape, np.int8))
        case spaces.Box() if space.low.size and (role == "observation" or space.low.dtype.kind == "f"):
            return Space.box(space.low, space.high, np.float32 if space.dtype == np.float16 else space.dtype)
    fits = (
        "Box, or a Dict or Tuple of those. env.wrappers can drop the rest" if role == "observation" else "Box of floats"
    )
    raise BadInput(
        f"task={task} has the {role} space {str(space)[:200]}, which rlrun does not take. "
        f"Use Discrete, MultiDiscrete, MultiBinary or {fits}."
    )


def to_gymnasium(space: Space | Composite) -> Any:
    def join(members: dict[Any, Any]) -> Any:
        return spaces.Tuple(members.values()) if list(members) == list(range(len(members))) else spaces.Dict(members)

    return nested(space.fields, (_single(field.space) for field in space.fields), join)


def _single(space: Any) -> Any:
    match space.kind:
        case "discrete":
            return spaces.Discrete(int(space.counts[0]), start=int(space.low))
        case "multi-discrete":
            return spaces.MultiDiscrete(space.counts.reshape(space.shape), space.dtype, start=space.low)
        case "multi-binary":
            return spaces.MultiBinary(space.shape)
    return spaces.Box(space.low, space.high, dtype=space.dtype)
