"""What a task can tell a learner beyond its spaces."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Knowledge:
    pass
