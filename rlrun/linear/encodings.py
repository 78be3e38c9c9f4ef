"""The ways from a point in the unit cube to a row of features."""

import math
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from rlrun.jit import Array, compiled, copy, inline, zeros
from rlrun.jit.maths import sincos
from rlrun.linear.features import Dense, Sparse

SCATTER = np.uint64(0x9E3779B97F4A7C15)
HALF_WORD = np.uint64(32)


class Encoding(Protocol):
    def encode(self, point: Array, features: Any, row: int) -> None: ...


@inline
def _cell(point: Array, counts: Array) -> int:
    cell = 0
    for axis in range(len(point)):
        cell = cell * counts[axis] + min(int(point[axis] * counts[axis]), counts[axis] - 1)
    return cell


@compiled
@dataclass
class Cells:
    """One feature for each cell of a grid."""

    counts: Array

    def encode(self, point: Array, features: Sparse, row: int) -> None:
        features.indices[row, 0] = _cell(point, self.counts)


@compiled
@dataclass
class Lookup:
    """A row of a table for each cell of a grid."""

    counts: Array
    table: Array

    def encode(self, point: Array, features: Dense, row: int) -> None:
        copy(features.values[row], self.table[_cell(point, self.counts)])


@compiled
class Tilings:
    """Grids that are shifted by 1, 3, 5, ... steps along the axes in turn (Sutton and Barto, section 9.5.4).

    Each has a part of the table to itself, so that no two active tiles collide.
    """

    tiles: int
    share: int
    hashed: bool
    shifts: Array

    def __init__(self, axes: int, tilings: int, tiles: int, share: int) -> None:
        self.tiles, self.share, self.hashed = tiles, share, share < (tiles + 1) ** axes
        self.shifts = np.outer(np.arange(tilings), 2 * np.arange(axes) + 1) % tilings / tilings

    def encode(self, point: Array, features: Sparse, row: int) -> None:
        indices, tiles, share, hashed = features.indices[row], self.tiles, self.share, self.hashed
        base = SCATTER if hashed else np.uint64(tiles + 1)
        for tiling in range(len(indices)):
            code = np.uint64(0)
            for axis in range(len(point)):
                code = code * base + np.uint64(int(point[axis] * tiles + self.shifts[tiling, axis]))
            if hashed:
                code = (code ^ (code >> HALF_WORD)) * SCATTER
                code = ((code >> HALF_WORD) * np.uint64(share)) >> HALF_WORD
            indices[tiling] = tiling * share + np.int64(code)


@compiled
class Cosines:
    """cos(π c · u), for each vector c of whole numbers up to the order (Konidaris et al., 2011).

    Raising one number of c by 1 turns the angle by π u, so one sine and cosine for each axis give them all.
    """

    order: int
    amplitudes: Array
    sines: Array

    def __init__(self, axes: int, order: int, damped: bool) -> None:
        frequencies = np.unravel_index(np.arange((order + 1) ** axes), (order + 1,) * axes)
        self.order, self.amplitudes = order, np.maximum(np.linalg.norm(frequencies, axis=0), 1) ** (-0.5 * damped)
        self.sines = zeros(len(self.amplitudes), np.float64)

    def encode(self, point: Array, features: Dense, row: int) -> None:
        cosines, sines, done = features.values[row], self.sines, 1
        cosines[0] = 1
        for axis in range(len(point) - 1, -1, -1):
            sine, cosine = sincos(math.pi * point[axis])
            next_cosines, next_sines = cosines[done:], sines[done:]
            for i in range(done * self.order):
                x, y = cosines[i], sines[i]
                next_cosines[i], next_sines[i] = x * cosine - y * sine, y * cosine + x * sine
            done *= self.order + 1
        for i in range(len(cosines)):
            cosines[i] *= self.amplitudes[i]


class Family(Protocol):
    def evaluate(self, place: float, terms: Array) -> None:
        """Fill `terms` with functions of one number from 0 to 1."""


@compiled
class Products:
    """Every product of one term for each axis."""

    family: Family
    terms: Array

    def __init__(self, family: Family, count: int) -> None:
        self.family, self.terms = family, zeros(count, np.float64)

    def encode(self, point: Array, features: Dense, row: int) -> None:
        values, terms, done = features.values[row], self.terms, 1
        values[0] = 1
        for axis in range(len(point) - 1, -1, -1):
            self.family.evaluate(point[axis], terms)
            for term in range(len(terms) - 1, -1, -1):  # The first overwrites what the others read.
                products, factor = values[term * done :], terms[term]
                for i in range(done):
                    products[i] = factor * values[i]
            done *= len(terms)


@compiled
@dataclass
class Polynomials:
    """Of s = 2u − 1: the powers, or Chebyshev's T(k + 1) = 2 s T(k) − T(k − 1)."""

    chebyshev: bool

    def evaluate(self, place: float, terms: Array) -> None:
        terms[0], terms[1] = 1, 2 * place - 1
        for k in range(2, len(terms)):
            terms[k] = 2 * terms[1] * terms[k - 1] - terms[k - 2] if self.chebyshev else terms[1] * terms[k - 1]


@compiled
@dataclass
class Bells:
    """Gaussians at even spaces from 0 to 1, scaled to add up to 1. `width` is in those spaces."""

    width: float

    def evaluate(self, place: float, terms: Array) -> None:
        total = 0.0
        for k in range(len(terms)):
            distance = (place * (len(terms) - 1) - k) / self.width
            terms[k] = math.exp(-0.5 * distance * distance)
            total += terms[k]
        for k in range(len(terms)):
            terms[k] /= total
