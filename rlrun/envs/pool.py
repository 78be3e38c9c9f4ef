"""What the loop needs of a pool, and what all pools' settings have in common."""

import contextlib
import os
import random
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Self, cast

import numpy as np

from rlrun import user_code
from rlrun.contract import Batch, Spaces, Status
from rlrun.contract.draws import Draws, notes_for
from rlrun.contract.game import GameBatch, Player
from rlrun.contract.knowledge import Knowledge
from rlrun.envs import pipeline as pipelines
from rlrun.envs.faults import Fault
from rlrun.envs.infos import Sums
from rlrun.envs.params import located
from rlrun.envs.variation import Varied, varied_in
from rlrun.errors import BadInput
from rlrun.jit import Array
from rlrun.limits import require_memory
from rlrun.settings import setting
from rlrun.sources import digest_data

MOST_BATCH_VALUES = 2**30
"""A table's lists have offsets of 32 bits."""


@contextlib.contextmanager
def global_streams_kept() -> Iterator[None]:
    """Many environments call np.random.seed in `reset`. A spare one must not disturb those that are training."""
    ours, numpys = random.getstate(), np.random.get_state()
    try:
        yield
    finally:
        random.setstate(ours)
        np.random.set_state(numpys)


class Pool(ABC):
    """Environments behind a `Batch`. The defaults suit a pool whose whole state is in `Saved` fields."""

    batch: Batch
    draws = cast("Draws | None", None)
    """A pool with varied parameters has its `Draws` here."""

    def start(self) -> None:
        """Begin a new episode in every row."""
        self.batch.begin_all()
        self.reset_rows()

    @abstractmethod
    def reset_rows(self) -> None: ...

    @abstractmethod
    def step(self) -> None: ...

    def take_faults(self) -> list[Fault]:
        """Those since the last call. Their rows are broken."""
        return []

    def mend(self) -> None:
        """Begin new episodes in the broken rows, which may break again."""
        self.batch.begin_broken()
        self.reset_rows()

    def take_infos(self) -> list[Sums]:
        """What the environments have said of themselves since the last call."""
        return []

    def picture(self) -> Any:
        """The first environment as it looks now, in RGB, if it can be shown."""

    def text(self) -> str:
        """The first game as a person would read it, if it can be shown."""
        return ""

    def snapshot(self) -> dict[str, Array]:
        """What else a checkpoint needs."""
        return {"broken": np.flatnonzero(self.batch.status >= Status.RAISED)}

    def restore(self, snapshot: Mapping[str, Array]) -> bool:
        """Bring the open episodes back, once the batch is restored. Returns whether that worked."""
        for row in snapshot.get("broken", ()):
            self.batch.break_row(row, Status.RAISED)
        return True

    def repeats_itself(self) -> bool:
        """Whether an episode's seed and actions decide all that happens in it, as far as can be seen.

        It is asked after `close`, since some environments allow only one of themselves at a time.
        """
        return True

    def close(self) -> None:
        pass


Opponent = Callable[[Any, Batch], Player]
"""From a pool, and the batch of a side at its games."""


@dataclass(frozen=True)
class OpenedTask:
    """A task that has been found and checked, and from which pools are made."""

    spaces: Spaces
    pipeline: pipelines.Settings
    max_steps: int  # In the task's own steps. 0 for no limit.
    source_hash: str | None
    make_pool: Callable[[Batch], Pool]
    seed_bits: int = 52
    eval_width: int = 128
    why_unseeded: str | None = None
    audit: Callable[[], list[str]] = list
    """Finds the mistakes that are particular to its pool."""
    knowledge: Knowledge = field(default_factory=Knowledge)
    notes: tuple[tuple[str, Any], ...] = ()
    """The names and types of its own columns in the trajectories."""
    opponents: Mapping[str, Opponent] = field(default_factory=dict)
    opening: int = 0
    varied: Mapping[str, Varied] = field(default_factory=dict)
    data_hash: str | None = None
    """Of the tables that a user's compiled task holds, which may have come from files."""
    own_skip: int = 1
    """The frames that the pool itself takes in a step. Limits count frames."""
    env_bytes: int = 0
    """The least memory that an environment takes, beyond its row of the batch."""

    def check_size(self, size: int) -> None:
        if size * (width := max(self.spaces.obs.size, self.spaces.legal_width)) > MOST_BATCH_VALUES:
            raise BadInput(
                f"A batch holds at most {MOST_BATCH_VALUES:,} values, and each environment has {width:,}. "
                "Lower env.num_envs."
            )
        needed = Batch.bytes_needed(self.spaces, size) + size * self.env_bytes
        require_memory(needed, f"A pool of {size:,}", "Lower env.num_envs.")

    def batch(self, size: int, **options: int) -> Batch:
        self.check_size(size)
        own = {"max_steps": self.max_steps, "seed_bits": self.seed_bits, "skip": self.pipeline.skip}
        kind = GameBatch if self.spaces.seats > 1 else Batch
        return kind(
            self.spaces,
            size,
            notes=self.notes + notes_for(self.varied),
            reward_limit=self.pipeline.reward_limit,
            **own | options,
        )


@dataclass
class PoolSettings(ABC):
    default_task: ClassVar[str | None] = None
    scales_obs: ClassVar[bool] = False
    """Its observations have fixed scales, which leave nothing for `normalize.obs` to do."""

    num_envs: int = setting(1, "Environments stepped together.", least=1, most=2**24)
    max_steps: int | None = setting(None, "An episode's time limit. null is the task's own, and 0 is none.", least=0)
    params: dict[str, Any] = setting({}, "The task's parameters, set as env.params.NAME.")

    @abstractmethod
    def open(self, task: str, origin: Path, pipeline: pipelines.Settings) -> OpenedTask:
        """`origin` is the folder that relative paths start from."""

    def refuse_varied(self, pool: str) -> None:
        for name in varied_in(self.params):
            raise BadInput(f"env={pool} cannot vary env.params.{name} by episode. Give it one value.")

    def check_width(self) -> None:
        """Refuse a `num_envs` that is too small for the other settings."""

    def fault_budget(self) -> int:
        return 0

    def references(self) -> list[str]:
        """The user's code that it names, apart from the task."""
        return []

    def for_evaluation(self) -> Self:
        return self

    def for_video(self) -> Self:
        return self

    def for_check(self) -> Self:
        """Such that no task can hang or end `rlrun check`."""
        return self

    def input_hashes(self, origin: Path) -> dict[str, str]:
        """Of the files that parameters name."""
        files = {name: Path(value) for name, value in located(self.params, origin).items() if isinstance(value, str)}
        hashes = {f"env.params.{name}": digest_data(file) for name, file in files.items() if os.path.isfile(file)}  # noqa: PTH113
        code = "".join(user_code.load(reference, "env.wrappers", origin)[1] for reference in self.references())
        return hashes | ({"env.wrappers": code} if code else {})

    def time_limit(self, own: int | None) -> int:
        return (own or 0) if self.max_steps is None else self.max_steps


@dataclass
class RestartingSettings(PoolSettings):
    """Of a pool that can restart one environment."""

    max_faults: int = setting(0, "Episodes that may be lost to an environment that raises, hangs or dies.", least=0)

    def fault_budget(self) -> int:
        return self.max_faults
