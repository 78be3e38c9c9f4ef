"""From a batch's observations to rows of features."""

import numpy as np

from rlrun.contract import Batch
from rlrun.contract.spaces import Field
from rlrun.jit import Array, Spaced, compiled, copy, kernel, zeros
from rlrun.jit.maths import clip
from rlrun.linear.basis import Basis
from rlrun.linear.encodings import Encoding
from rlrun.linear.features import Features


@compiled
class Channel:
    """One array of each row's observation."""

    live: Spaced
    final: Spaced
    first: int

    def __init__(self, field: Field, batch: Batch, first: int) -> None:
        self.live, self.final, self.first = field.view(batch.obs), field.view(batch.final_obs), first

    def read(self, env: int, final: bool, point: Array) -> None:
        copy(point[self.first :], self.final[env] if final else self.live[env])


@compiled
class Sensor:
    channels: tuple[Channel, ...]
    low: Array
    scale: Array
    point: Array
    encoding: Encoding
    features: Features

    def __init__(self, basis: Basis, batch: Batch, rows: int) -> None:
        fields = batch.spaces.obs.fields
        firsts = np.cumsum([0, *(field.space.size for field in fields)]).tolist()
        self.channels = tuple(Channel(field, batch, first) for field, first in zip(fields, firsts, strict=False))
        self.low, self.scale, self.point = basis.low, 1 / (basis.high - basis.low), zeros(firsts[-1], np.float64)
        self.encoding, self.features = basis.encoding(), basis.features(rows)

    @kernel
    def see(self, env: int, final: bool, row: int) -> None:
        """Write the features of an environment's observation, or of its final one, in a row."""
        point = self.point
        for index in range(len(self.channels)):
            self.channels[index].read(env, final, point)
        for axis in range(len(point)):
            point[axis] = clip((point[axis] - self.low[axis]) * self.scale[axis], 0.0, 1.0)
        self.encoding.encode(point, self.features, row)
