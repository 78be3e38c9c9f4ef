"""Stages see each batch just before and just after the pool steps it."""

from dataclasses import dataclass
from typing import Protocol

from rlrun.jit import compiled, kernel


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
            full |= self.members[index].after_step()
        return full
