"""A network's parameters: one flat vector, of which each layer holds views."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from rlrun.jit import Array, Saved, compiled, kernel, zeros
from rlrun.jit.product import padded


@dataclass(frozen=True)
class Block:
    """A matrix or a row of parameters, which start uniform in `centre` ± `spread`."""

    rows: int
    columns: int
    centre: float = 0.0
    spread: float = 0.0
    by_column: bool = False

    @property
    def stored_shape(self) -> tuple[int, int]:
        return (self.columns, padded(self.rows)) if self.by_column else (self.rows, padded(self.columns))

    def view(self, memory: Array) -> Array:
        stored = memory[: math.prod(self.stored_shape)].reshape(self.stored_shape)
        return (stored.T if self.by_column else stored)[: self.rows, : self.columns]


def count_stored(blocks: Mapping[str, Block]) -> int:
    return sum(math.prod(block.stored_shape) for block in blocks.values())


@compiled
class Parameters:
    """The padding between rows is zero and has no gradient, so the vector can be treated as a whole."""

    values: Saved[Array]
    gradient: Array

    def __init__(self, blocks: Mapping[str, Block]) -> None:
        self.blocks = blocks
        self.values, self.gradient = zeros(count_stored(blocks)), zeros(count_stored(blocks))
        self.named, self.named_gradient = self._views(self.values), self._views(self.gradient)

    def _views(self, vector: Array) -> dict[str, Array]:
        views, first = {}, 0
        for name, block in self.blocks.items():
            views[name] = block.view(vector[first:])
            first += math.prod(block.stored_shape)
        return views

    def initialize(self, seed: int) -> None:
        random = np.random.default_rng(seed)
        for name, block in self.blocks.items():
            self.named[name][:] = block.centre + block.spread * random.uniform(-1, 1, (block.rows, block.columns))

    def export(self) -> dict[str, Array]:
        """Copies of the blocks, without padding."""
        return {name: view.copy() for name, view in self.named.items()}

    def load(self, weights: Mapping[str, Array]) -> None:
        for name, view in self.named.items():
            view[:] = weights[name].reshape(view.shape)

    @kernel
    def follow(self, leader: "Parameters", share: float) -> None:
        """Move this share of the way to the leader's values. A share of 1 copies them exactly."""
        new, old = np.float32(share), np.float32(1 - share)
        for i in range(len(self.values)):
            self.values[i] = old * self.values[i] + new * leader.values[i]
