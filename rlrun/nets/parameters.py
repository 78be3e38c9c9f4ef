"""A network's parameters: one flat vector, of which each layer holds views."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from rlrun.jit import Array, Saved, compiled, kernel, zeros
from rlrun.jit.product import padded
from rlrun.jit.team import Team, cut

SPAN = 512
"""Threads divide the vector at multiples of this, and sums over it are taken span by span."""
WORK_A_PARAMETER = 24
"""That of an optimiser's step. Cheaper jobs claim as much, so that they are divided in the same way."""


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
    team: Team

    def __init__(self, blocks: Mapping[str, Block], team: Team | None = None) -> None:
        self.blocks, self.team = blocks, team or Team()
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

    def share(self, job: Callable[[int, int], None]) -> None:
        self.team.share(job, WORK_A_PARAMETER * len(self.values))

    def bounds(self, part: int, parts: int) -> tuple[int, int]:
        return cut(part / parts, len(self.values), SPAN), cut((part + 1) / parts, len(self.values), SPAN)


@compiled
@dataclass
class Follower:
    """Moves a target network's parameters toward those that are learned."""

    lagging: Parameters
    leader: Parameters
    share: float = 1.0

    @kernel
    def follow(self, share: float) -> None:
        """Move this share of the way. A share of 1 copies the values exactly."""
        if share:
            self.share = share
            self.lagging.share(self._follow_part)

    @kernel
    def _follow_part(self, part: int, parts: int) -> None:
        first, end = self.lagging.bounds(part, parts)
        values, leading = self.lagging.values[first:end], self.leader.values[first:]
        new, old = np.float32(self.share), np.float32(1 - self.share)
        for i in range(len(values)):
            values[i] = old * values[i] + new * leading[i]
