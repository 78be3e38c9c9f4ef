"""What a compiled task provides."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, ClassVar, TypeAlias

from rlrun.contract import Spaces
from rlrun.contract.knowledge import Knowledge
from rlrun.jit import Array, Random

if TYPE_CHECKING:
    from rlrun.envs import canvas

Canvas: TypeAlias = "canvas.Canvas"  # Only a video needs Pillow.


class Task(ABC):
    """One environment, as a `@compiled` dataclass whose fields are its `env.params`.

    All that changes in an episode is in `state`, a float64 vector that is zero when `reset` gets it. Batching, time
    limits, resets and seeds are the pool's job.
    """

    is_constant: ClassVar[bool] = True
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
    def observe(self, state: Array, obs: Array) -> None:
        """Write every value of the observation, which is flat here."""

    def mask(self, state: Array, legal: Array) -> None:
        """Mark the legal actions, in a task whose spaces are `masked`."""

    def list_legal(self, state: Array, ids: Array) -> int:
        """In place of `mask` if they are `listed`: write their ids in increasing order, and return how many."""
        return 0

    def knowledge(self) -> Knowledge:
        """For the linear methods. It runs in Python."""
        return Knowledge()

    def draw(self, state: Array, canvas: Canvas) -> None:
        """For videos. It runs in Python."""
