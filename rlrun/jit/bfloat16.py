"""Products of bfloat16 operands, with float32 sums.

One instruction multiplies two pairs of neighbouring terms. So an operand is a matrix of 32-bit *pairs*, half as deep,
and a product treats it as it would one of floats.
"""

import numpy as np

from rlrun.jit.arrays import Array
from rlrun.jit.parts import compiled
from rlrun.jit.product import Product, matrix, with_padding
from rlrun.jit.routines import inline, kernel
from rlrun.jit.tile import paired_tile


@inline
def _rounded(bits: np.uint32) -> np.uint32:
    """The high half of a float32, to the nearest, and to even in a tie."""
    return np.uint32(np.uint32(bits + 0x7FFF + ((bits >> 16) & 1)) & 0xFFFF0000)


@inline
def _pair(first: np.uint32, second: np.uint32) -> np.uint32:
    return np.uint32((_rounded(first) >> 16) | _rounded(second))


class Pairs:
    source: Array
    target: Array

    def __init__(self, source: Array, rows: int, columns: int) -> None:
        self.pairs = matrix(rows, columns)
        self.source, self.target = (with_padding(each).view(np.uint32) for each in (source, self.pairs))


@compiled
class PairedColumns(Pairs):
    def __init__(self, source: Array) -> None:
        super().__init__(source, len(source), (source.shape[1] + 1) // 2)

    @kernel
    def refresh(self, first_row: int, end_row: int) -> None:
        for row in range(first_row, end_row):
            source, target = self.source[row], self.target[row]
            for i in range(len(source) // 2):
                target[i] = _pair(source[2 * i], source[2 * i + 1])


@compiled
class PairedRows(Pairs):
    def __init__(self, source: Array) -> None:
        super().__init__(source, (len(source) + 1) // 2, source.shape[1])

    @kernel
    def refresh(self, first_row: int, end_row: int) -> None:
        """`first_row` is even."""
        for row in range(first_row, end_row, 2):
            alone = row + 1 == len(self.source)
            first, second, target = self.source[row], self.source[row + 1 - alone], self.target[row // 2]
            for i in range(len(target)):
                target[i] = _pair(first[i], np.uint32(0) if alone else second[i])


@compiled
class PairedProduct(Product):
    """Both operands are `pairs`, and b has more than `NARROW` columns."""

    def _tile(self, row: int, rows: int, column: int, vectors: int, terms: Array, first: int, depth: int) -> None:
        paired_tile(self, row, rows, column, vectors, terms, first, depth, first + depth == len(terms))
