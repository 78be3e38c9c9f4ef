"""Moves single frames into and out of the stack that an observation holds."""

import numpy as np

from rlrun.contract.spaces import Spaces
from rlrun.jit import Array, compiled, copy


@compiled
class Stacker:
    """Works on flat rows: `obs` of the task's observation space, and `frame` of one frame of it."""

    frames: int
    spans: Array  # For each array: where it begins in an observation and in a frame, and its length in a frame.

    def __init__(self, spaces: Spaces) -> None:
        pairs = zip(spaces.obs.fields, spaces.frame.fields, strict=True)
        spans = [(stacked.offset, single.offset, single.space.nbytes) for stacked, single in pairs]
        self.frames, self.spans = spaces.frames, np.array(spans) // spaces.obs.dtype.itemsize

    def put(self, obs: Array, place: int, frame: Array) -> None:
        for i in range(len(self.spans)):
            length = self.spans[i, 2]
            copy(obs[self.spans[i, 0] + place * length :], frame[self.spans[i, 1] :][:length])

    def take_newest(self, frame: Array, obs: Array) -> None:
        for i in range(len(self.spans)):
            length = self.spans[i, 2]
            copy(frame[self.spans[i, 1] :], obs[self.spans[i, 0] + (self.frames - 1) * length :][:length])

    def push(self, obs: Array, frame: Array, opens: bool) -> None:
        """An episode's first frame fills the whole stack."""
        for i in range(len(self.spans)):
            stack, length = obs[self.spans[i, 0] :], self.spans[i, 2]
            for place in range(self.frames - 1):
                copy(stack[place * length :], stack[(place + 1) * length :][:length])
        for place in range(0 if opens else self.frames - 1, self.frames):
            self.put(obs, place, frame)
