"""What an algorithm is given, and what the loop and the run directory ask of it."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, get_args

from rlrun.contract import Batch, Encoder
from rlrun.contract.spaces import SpaceKind
from rlrun.jit import Array, kernel
from rlrun.nets import mlp
from rlrun.replay.store import StoreSettings

Weights = Mapping[str, Array]


@dataclass(frozen=True)
class Supplies:
    batch: Batch
    encoder: Encoder
    net: mlp.Settings
    replay: StoreSettings
    seed: int
    horizon: int  # The steps that schedules span.
    origin: Path  # Where relative paths start.


@dataclass(frozen=True)
class Need:
    """Memory that an algorithm will take, and the settings to blame for it."""

    keys: str
    size: int
    saved: float = 0.0
    """The share of it that a checkpoint holds by the end of the run."""


class Agent(ABC):
    """Chooses actions, and may learn from them. The defaults are those of one that does not learn."""

    values: Array | None = None
    """After `act`, an estimate of each row's return, if the agent has one."""

    @abstractmethod
    def act(self) -> None:
        """Write an action for each row of the batch that asks for one."""

    @kernel
    def observe(self) -> None:
        """Take in the rows that complete a transition."""

    @kernel
    def wants_update(self) -> bool:
        return False

    @kernel
    def update(self) -> bool:
        """Learn from one minibatch. Returns false if the numbers are no longer finite."""
        return True

    def weights(self) -> Weights:
        """Copies of all that the greedy policy needs."""
        return {}

    def metrics(self) -> dict[str, float]:
        """A row's worth, always with the same names. Means cover the updates since the last call."""
        return {"updates": 0, "lr": float("nan")}

    def why_inexact(self) -> str | None:
        return None


@dataclass
class AlgorithmSettings(ABC):
    actions: ClassVar[tuple[SpaceKind, ...]] = get_args(SpaceKind)
    uses: ClassVar[tuple[str, ...]] = ()
    """Which of the sections `net`, `replay` and `normalize` it reads."""

    @abstractmethod
    def learner(self, supplies: Supplies) -> Agent: ...

    def actor(self, supplies: Supplies, weights: Weights) -> Agent:
        """The greedy policy of a learner that had these weights."""
        return self.learner(supplies)

    def needs(self, supplies: Supplies, steps: int) -> list[Need]:
        return []

    def input_hashes(self, origin: Path) -> dict[str, str]:
        """A hash of each of the user's files that it reads, by the setting that names it."""
        return {}
