"""What the loop needs of a pool, and what all pools' settings have in common."""

import contextlib
import os
import random
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from rlrun.contract import Batch, Spaces
from rlrun.jit import Array
from rlrun.settings import setting
from rlrun.sources import digest_data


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

    def start(self) -> None:
        """Begin a new episode in every row."""
        self.batch.begin_all()
        self.reset_rows()

    @abstractmethod
    def reset_rows(self) -> None: ...

    @abstractmethod
    def step(self) -> None: ...

    def snapshot(self) -> dict[str, Array]:
        """What else a checkpoint needs."""
        return {}

    def restore(self, snapshot: Mapping[str, Array]) -> bool:
        """Bring the open episodes back, once the batch is restored. Returns whether that worked."""
        return True

    def repeats_itself(self) -> bool:
        """Whether an episode's seed and actions decide all that happens in it, as far as can be seen.

        It is asked after `close`, since some environments allow only one of themselves at a time.
        """
        return True

    def close(self) -> None:
        pass


@dataclass(frozen=True)
class OpenedTask:
    """A task that has been found and checked, and from which pools are made."""

    spaces: Spaces
    max_steps: int  # 0 for no limit.
    source_hash: str | None
    make_pool: Callable[[Batch], Pool]
    seed_bits: int = 52
    eval_width: int = 128


@dataclass
class PoolSettings(ABC):
    num_envs: int = setting(1, "Environments stepped together.", least=1, most=2**24)
    max_steps: int | None = setting(None, "An episode's time limit. null is the task's own, and 0 is none.", least=0)
    params: dict[str, Any] = setting({}, "The task's parameters, set as env.params.NAME.")

    @abstractmethod
    def open(self, task: str, origin: Path) -> OpenedTask:
        """`origin` is the folder that relative paths start from."""

    def input_hashes(self) -> dict[str, str]:
        """Of the files that parameters name. The task finds them from the current folder, so this does too."""
        files = {name: Path(value) for name, value in self.params.items() if isinstance(value, str)}
        return {f"env.params.{name}": digest_data(file) for name, file in files.items() if os.path.isfile(file)}  # noqa: PTH113

    def time_limit(self, own: int | None) -> int:
        return (own or 0) if self.max_steps is None else self.max_steps
