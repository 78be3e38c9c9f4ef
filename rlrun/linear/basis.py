"""The `basis` group: each option's settings, and the features that they come to on a task."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from rlrun.contract import Spaces
from rlrun.contract.knowledge import Knowledge
from rlrun.errors import BadInput
from rlrun.jit import Array
from rlrun.linear import encodings
from rlrun.linear.features import Dense, Features, Sparse
from rlrun.settings import setting

LARGEST_BOUND = 1e30
"""Some tasks write the largest float32 for infinity."""
LEAST_SPAN = 1e-300
"""A narrower one has no finite inverse, and features would be looked up at NaN."""
MOST_AXES = 10_000


@dataclass(frozen=True)
class Basis:
    """A description, which takes no memory until it is built."""

    low: Array
    high: Array
    size: int
    keys: str  # The settings to lower for a smaller size.
    encoding: Callable[[], encodings.Encoding]
    norm: Callable[[], float] = lambda: 1.0
    """The largest x · x. Learning rates are divided by it, so that they mean the same on every basis."""
    active: int = 0  # The features that are 1, if they are sparse.
    constant: tuple[slice, float] = slice(None), 1.0
    """Some weights, and a value for them with which w · x is 1 everywhere."""
    table: Array | None = None  # The task's own features.

    @property
    def row_bytes(self) -> int:
        return 4 * self.active or 8 * self.size

    def features(self, rows: int) -> Features:
        return Sparse(rows, self.size, self.active) if self.active else Dense(rows, self.size)


def _bounds(spaces: Spaces) -> tuple[Array, Array, Array]:
    """Of each number in an observation, and whether it is whole. Then it stands in the middle of a cell of its own."""
    members = [field.space for field in spaces.obs.fields]
    if (axes := sum(space.size for space in members)) > MOST_AXES:
        raise BadInput(f"A basis takes observations of at most {MOST_AXES:,} numbers, not {axes:,}. Use a network.")
    whole = np.concatenate([np.full(space.size, space.dtype.kind != "f") for space in members])
    low = np.concatenate([space.low.ravel().astype(np.float64) for space in members])
    high = np.concatenate([space.high.ravel().astype(np.float64) for space in members])
    return low - whole / 2, high + whole / 2, whole


def _cells(low: Array, high: Array, counts: Array, keys: str) -> Basis:
    size = math.prod(map(int, counts))
    return Basis(low, high, size, keys, lambda: encodings.Cells(counts.astype(np.int64)), active=1)


@dataclass
class Settings:
    """The task's own features if it has some, a table for discrete observations, and otherwise tiles."""

    def on(self, spaces: Spaces, knowledge: Knowledge) -> Basis:
        if knowledge.features is None:
            discrete = all(field.space.kind != "continuous" for field in spaces.obs.fields)
            return (Tabular() if discrete else Tiles()).on(spaces, knowledge)
        states, table = Tabular().on(spaces, knowledge), np.ascontiguousarray(knowledge.features, np.float64)
        if table.ndim != 2 or len(table) != states.size:
            raise BadInput(f"The task's features must have a row for each of its {states.size:,} states.")
        lookup = encodings.Lookup((states.high - states.low).astype(np.int64), table)
        return Basis(states.low, states.high, table.shape[1], "the task's features", lambda: lookup, table=table)


@dataclass
class Tabular(Settings):
    """A weight for each value of a discrete observation."""

    def on(self, spaces: Spaces, knowledge: Knowledge) -> Basis:
        low, high, whole = _bounds(spaces)
        if not whole.all():
            raise BadInput("basis=tabular needs observations that are whole numbers. Use basis=grid or basis=tiles.")
        return _cells(low, high, high - low, "the count of features by choosing basis=tiles")


@dataclass
class Scaled(Settings):
    """Of a basis that spans a range of observations. One beyond the range counts as at its edge."""

    low: list[float] | None = setting(None, "The least of each observed number, or of all. null is the task's.")
    high: list[float] | None = setting(None, "The same for the most.")

    def span(self, spaces: Spaces, knowledge: Knowledge) -> tuple[Array, Array]:
        low, high, _ = _bounds(spaces)
        low, high = _end("low", self.low, low, knowledge.low), _end("high", self.high, high, knowledge.high)
        if len(endless := np.flatnonzero(~(np.maximum(abs(low), abs(high)) < LARGEST_BOUND))):
            choice = "basis=tiles " * isinstance(self, Tiles)
            raise BadInput(
                f"Number {endless[0]} of the observation has no finite range for the basis to span. "
                f"Give one with {choice}basis.low=[...] basis.high=[...], each of length {len(low)}."
            )
        high = high if self.low or self.high else np.where(low == high, low + 1, high)
        if (high - low < LEAST_SPAN).any():
            raise BadInput("basis.low must be below basis.high, for each number of the observation.")
        return low, high


def _end(name: str, given: list[float] | None, bound: Array, stated: object) -> Array:
    if given is not None:
        if len(given) not in (1, len(bound)):
            raise BadInput(f"basis.{name} must have length 1 or {len(bound)}, like the observation, not {len(given)}.")
        return np.resize(given, len(bound))
    if stated is None:
        return bound
    if (ends := np.array(stated, np.float64).ravel()).shape != bound.shape:
        raise BadInput(f"The task's knowledge has a {name} of length {len(ends)}, and its observation {len(bound)}.")
    return np.where(abs(bound) < LARGEST_BOUND, bound, ends)


@dataclass
class Grid(Scaled):
    """A weight for each cell of an even grid: state aggregation."""

    cells: int = setting(10, "Along each axis, or fewer where it has fewer values.", least=1)

    def on(self, spaces: Spaces, knowledge: Knowledge) -> Basis:
        low, high = self.span(spaces, knowledge)
        least, most, whole = _bounds(spaces)
        return _cells(low, high, np.where(whole, np.minimum(most - least, self.cells), self.cells), "basis.cells")


@dataclass
class Tiles(Scaled):
    """Overlapping grids, hashed into a table if they do not fit it."""

    tilings: int = setting(8, "The grids, each shifted by a part of a tile.", least=1, most=4096)
    tiles: int = setting(8, "Along each axis of a grid.", least=1, most=10**6)
    size: int = setting(2**16, "The most features. More tiles than this share them.", least=1)

    def __post_init__(self) -> None:
        if self.size < self.tilings:
            raise BadInput(f"basis.size must be at least basis.tilings, which is {self.tilings}.")

    def on(self, spaces: Spaces, knowledge: Knowledge) -> Basis:
        low, high = self.span(spaces, knowledge)
        share = min(self.size // self.tilings, (self.tiles + 1) ** len(low))
        return Basis(
            low, high, share * self.tilings, "basis.size",
            lambda: encodings.Tilings(len(low), self.tilings, self.tiles, share),
            lambda: self.tilings, active=self.tilings, constant=(slice(None), 1 / self.tilings),
        )  # fmt: skip


@dataclass
class Series(Scaled):
    """Of a basis with (order + 1) ** axes features, of which the first is 1."""

    order: int = setting(3, "The highest, along each axis.", least=1, most=1000)

    def on(self, spaces: Spaces, knowledge: Knowledge) -> Basis:
        low, high = self.span(spaces, knowledge)
        return Basis(
            low, high, (self.order + 1) ** len(low), "basis.order",
            lambda: self.encoding(len(low)), lambda: self.norm(len(low)), constant=(slice(1), 1.0),
        )  # fmt: skip

    def encoding(self, axes: int) -> encodings.Encoding:
        return encodings.Products(encodings.Polynomials(isinstance(self, Chebyshev)), self.order + 1)

    def norm(self, axes: int) -> float:
        return (self.order + 1) ** axes


@dataclass
class Polynomial(Series):
    """Products of powers of the observation, scaled to lie from −1 to 1."""


@dataclass
class Chebyshev(Series):
    """Products of Chebyshev polynomials, which are far less alike than powers."""


@dataclass
class Fourier(Series):
    """Cosines of every whole frequency up to the order."""

    damped: bool = setting(True, "Divide each weight's learning rate by the length of its frequency.")

    def encoding(self, axes: int) -> encodings.Cosines:
        return encodings.Cosines(axes, self.order, self.damped)

    def norm(self, axes: int) -> float:
        return float(np.square(self.encoding(axes).amplitudes).sum())


@dataclass
class Rbf(Scaled):
    """Gaussian bumps on an even grid, scaled to add up to 1."""

    centers: int = setting(8, "Along each axis.", least=2, most=10_000)
    width: float = setting(0.5, "A bump's deviation, as a share of the space between two.", least=0.05)

    def on(self, spaces: Spaces, knowledge: Knowledge) -> Basis:
        (low, high), bells = self.span(spaces, knowledge), encodings.Bells(self.width)
        bells.evaluate(0.0, at_edge := np.zeros(self.centers))
        return Basis(
            low, high, self.centers ** len(low), "basis.centers",
            lambda: encodings.Products(bells, self.centers), lambda: float(at_edge @ at_edge) ** len(low),
        )  # fmt: skip
