"""Stages see each batch just before and just after the pool steps it."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from rlrun.jit import Array, compiled, kernel


class Stage(Protocol):
    def before_step(self) -> None:
        """The batch holds observations and the actions chosen for them."""

    def after_step(self) -> bool:
        """The batch holds the outcomes. Returns whether Python must empty a buffer before the next step."""


@compiled
@dataclass
class Stages:
    members: tuple[Stage, ...]

    @kernel
    def before_step(self) -> None:
        for index in range(len(self.members)):
            self.members[index].before_step()

    @kernel
    def after_step(self) -> bool:
        full = False
        for index in range(len(self.members)):
            full |= bool(self.members[index].after_step())  # With no members, the call has no type.
        return full


def in_step_order(drained: list[dict[str, Array]]) -> dict[str, Array]:
    """The rows of several lanes' logs, as one. `final_obs` has rows only for the endings."""
    if len(drained) == 1:
        return drained[0]
    rows = {name: np.concatenate([each[name] for each in drained]) for name in drained[0]}
    order = np.argsort(rows["step"])
    merged = {name: values[order] for name, values in rows.items() if name != "final_obs"}
    if "final_obs" in rows:
        merged["final_obs"] = rows["final_obs"][np.argsort(rows["step"][rows["terminated"] | rows["truncated"]])]
    return merged
