"""Products whose operands are read through tables of offsets. A convolution is one, with no copy of its windows."""

from dataclasses import dataclass

import numpy as np

from rlrun.jit.arrays import Array
from rlrun.jit.parts import compiled
from rlrun.jit.product import Product
from rlrun.jit.tile import indexed_paired_tile, indexed_tile

FLOAT_BYTES = 4


@dataclass(frozen=True)
class Scattered:
    """The matrix whose element (i, j) lies rows[i] + columns[j] floats into `memory`."""

    memory: Array
    rows: Array
    columns: Array

    @classmethod
    def of(cls, matrix: Array) -> "Scattered":
        rows, columns = (
            np.arange(n) * step // FLOAT_BYTES for n, step in zip(matrix.shape, matrix.strides, strict=True)
        )
        return cls(matrix, rows, columns)

    @property
    def T(self) -> "Scattered":
        return Scattered(self.memory, self.columns, self.rows)

    def outline(self) -> Array:
        """An array of this shape that begins where the memory does."""
        return np.lib.stride_tricks.as_strided(self.memory, (len(self.rows), len(self.columns)), (0, FLOAT_BYTES))


@compiled
class IndexedProduct(Product):
    """The columns of c are 0, 1, 2 and so on, in a multiple of `PADDING`, and its rows do not overlap."""

    # The addresses of the tables.
    a_rows: int
    a_terms: int
    c_rows: int

    def __init__(
        self, a: Scattered, b: Array, c: Scattered, bias: Array | None = None, relu: bool = False, adds: bool = False
    ) -> None:
        super().__init__(a.outline(), b, c.outline(), c.outline() if adds else bias, relu)
        self.tables = [np.ascontiguousarray(table, np.int64) for table in (a.rows, a.columns, c.rows)]
        self.a_rows, self.a_terms, self.c_rows = (table.ctypes.data for table in self.tables)
        self.a_row = self.c_row = FLOAT_BYTES
        self.start_row = FLOAT_BYTES * adds

    def _tile(self, row: int, rows: int, column: int, vectors: int, terms: Array, first: int, depth: int) -> None:
        indexed_tile(self, row, rows, column, vectors, terms, first, depth, first + depth == len(terms))


@compiled
class IndexedPairedProduct(IndexedProduct):
    """The same on the bfloat16 `pairs` of both operands."""

    def _tile(self, row: int, rows: int, column: int, vectors: int, terms: Array, first: int, depth: int) -> None:
        indexed_paired_tile(self, row, rows, column, vectors, terms, first, depth, first + depth == len(terms))
