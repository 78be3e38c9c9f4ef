"""Which arrays of an observation are pictures, and how their pixels lie."""

import math
from dataclasses import dataclass

import numpy as np

from rlrun.contract.spaces import Space
from rlrun.jit import Array

MOST_COLOURS = 4


@dataclass(frozen=True)
class Image:
    """Laid out as [planes, height, width, channels], from `offset` on. A pixel has `depth` values."""

    planes: int
    height: int
    width: int
    channels: int
    offset: int = 0

    @classmethod
    def of(cls, frame: Space) -> "Image | None":
        """An array of two or three axes. Its channels come last, unless the first axis looks more like them."""
        shape = frame.shape
        if frame.kind not in ("continuous", "multi-binary") or len(shape) not in (2, 3):
            return None
        if len(shape) == 2:
            return cls(1, shape[0], shape[1], 1)
        few = shape[0] <= MOST_COLOURS and shape[0] < min(shape[1:])
        first = few or shape[0] != shape[1] == shape[2]
        return cls(shape[0], shape[1], shape[2], 1) if first else cls(1, shape[0], shape[1], shape[2])

    @property
    def shape(self) -> tuple[int, int, int, int]:
        return self.planes, self.height, self.width, self.channels

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def depth(self) -> int:
        return self.planes * self.channels

    def places(self) -> Array:
        """Where each value lies, as [height, width, depth]."""
        places = np.arange(self.offset, self.offset + self.size).reshape(self.shape)
        return places.transpose(1, 2, 0, 3).reshape(self.height, self.width, self.depth)
