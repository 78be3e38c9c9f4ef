"""The arrays that environments read and write: the batch's own, or copies that processes share."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from rlrun.contract import Batch
from rlrun.jit import Array
from rlrun.jit.memory import CACHE_LINE

OUTCOMES = "reward", "terminated", "truncated", "life_lost", "other_reward", "other_obs", "shows_other"
Layout = dict[str, tuple[tuple[int, ...], str]]
IDLE = -1


@dataclass(frozen=True)
class Rows:
    action: Array
    obs: Array
    legal: Array
    reward: Array
    terminated: Array
    truncated: Array
    life_lost: Array
    actor: Array
    other_reward: Array
    other_obs: Array
    shows_other: Array
    checksum: Array
    cursors: Array  # For each squad, on a cache line of its own: the row that is at work, and a count of calls.

    @classmethod
    def of(cls, batch: Batch, squads: int) -> Self:
        own = {
            name: getattr(batch, name, np.zeros(batch.size)) for name in ("action", "obs", "legal", "actor", *OUTCOMES)
        }
        return cls(**own, checksum=np.zeros(batch.size, np.uint32), cursors=np.full((squads, CACHE_LINE // 8), IDLE))

    def layout(self) -> Layout:
        return {name: (array.shape, array.dtype.str) for name, array in vars(self).items()}

    @staticmethod
    def offsets(layout: Layout) -> list[int]:
        """Of each array, and of the end."""
        sizes = (math.prod(shape) * np.dtype(dtype).itemsize for shape, dtype in layout.values())
        return np.cumsum([0, *(-(-size // CACHE_LINE) * CACHE_LINE for size in sizes)]).tolist()

    @classmethod
    def within(cls, memory: Any, layout: Layout) -> Self:
        places = zip(layout.items(), cls.offsets(layout), strict=False)
        return cls(**{name: np.ndarray(shape, dtype, memory, offset) for (name, (shape, dtype)), offset in places})
