"""What a compiled task provides."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

from rlrun.contract import Spaces
from rlrun.jit import Array, Random


class Task(ABC):
    """One environment, as a `@compiled` dataclass whose fields are its `env.params`.

    All that changes in an episode is in `state`, a float64 vector that is zero when `reset` gets it. Batching, time
    limits, resets and seeds are the pool's job.
    """

    state_size: ClassVar[int]
    max_steps: ClassVar[int] = 0

    @abstractmethod
    def spaces(self) -> Spaces:
        """Runs in Python. The other methods are compiled."""

    @abstractmethod
    def reset(self, state: Array, random: Random) -> None: ...

    @abstractmethod
    def step(self, state: Array, action: Any, random: Random) -> tuple[float, bool]:
        """Returns the reward, and whether the episode has terminated. A discrete action counts from 0."""

    @abstractmethod
    def observe(self, state: Array, obs: Array) -> None: ...

    def mask(self, state: Array, legal: Array) -> None:
        """Mark the legal actions, in a task whose spaces are `masked`."""
