"""Stores and tables keep raw observations. An encoder turns one into a network's input when it is read."""

from typing import Protocol

from rlrun.jit import Array


class Encoder(Protocol):
    width: int
    drifts: bool
    """Whether the same observation is encoded differently as training goes on."""

    def encode(self, obs: Array, inputs: Array) -> None:
        """Fill the first `width` float32 inputs from one flat observation."""

    def learn(self, obs: Array) -> None:
        """Take an observation into its statistics, which come into use at `rescale`."""

    def rescale(self) -> None: ...
