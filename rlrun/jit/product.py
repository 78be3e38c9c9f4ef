"""Float32 matrix products, planned once in Python and run in kernels."""

import math

import numpy as np

from rlrun.jit.arrays import Array
from rlrun.jit.host import LANES
from rlrun.jit.memory import zeros
from rlrun.jit.parts import compiled
from rlrun.jit.routines import kernel
from rlrun.jit.tile import DOT_ROWS, ROWS, VECTORS, dots, list_live, tile, transpose_block

PADDING = 16
"""Rows are padded with zeros to a multiple of this. It is the same on every CPU, so checkpoints are too."""
NARROW = 6
"""With this many columns or fewer, dot products beat a tile that is mostly padding."""
DEPTH_BLOCK = 256
"""Terms summed at a time, so that the strip of b that they use stays in cache."""
LEAST_FOR_SPARSE = 48
"""With fewer columns, a term takes less time to sum than to leave out."""
ROW_GRAIN = 2
"""Threads divide rows at multiples of this."""


def padded(width: int) -> int:
    return -(-width // PADDING) * PADDING


def padded_rows(rows: int, columns: int) -> Array:
    return zeros((rows, padded(columns)))


def matrix(rows: int, columns: int) -> Array:
    """Zeros, as a view that hides the padding of each row."""
    return padded_rows(rows, columns)[:, :columns]


def _is_padded(array: Array) -> bool:
    return array.strides[1] == 4 and array.strides[0] % (4 * PADDING) == 0


def with_padding(array: Array) -> Array:
    return np.lib.stride_tricks.as_strided(array, (len(array), array.strides[0] // 4))


@compiled
class Product:
    """c = start + a @ b, then either ReLU or zero wherever `gate` is not positive.

    `a` may have any strides. `b` is a `matrix` or the transpose of one, and `c` and `gate` are matrices alike. `start`
    is a padded row, or `c` itself. Each row of c depends only on its own row of a, to the last bit.
    """

    rows: int
    columns: int
    depth: int
    # Addresses, and strides in bytes.
    a: int
    a_row: int
    a_term: int
    b: int
    b_term: int
    b_column: int
    c: int
    c_row: int
    start: int
    start_row: int
    gate: int
    floor: np.float32
    by_dots: bool
    # A tile sums the first `live` of its `terms`. If a is sparse, each tile of rows lists those that it needs.
    sparse: bool
    terms: Array
    live: Array
    # The tile reads along b's rows. Where b is a transpose, `refresh` copies it from here.
    original: Array
    transposed: Array

    def __init__(
        self,
        a: Array,
        b: Array,
        c: Array,
        start: Array | None = None,
        relu: bool = False,
        gate: Array | None = None,
        sparse: bool = False,
    ) -> None:
        """`sparse` is for an `a` that is a `matrix` that is mostly zeros, as after ReLU."""
        self.rows, (self.depth, self.columns) = len(a), b.shape
        start = matrix(1, self.columns)[0] if start is None else start
        fits = a.shape[1] == self.depth and c.shape == (len(a), self.columns) and start.shape[-1] == self.columns
        if not (fits and _is_padded(c) and (_is_padded(b) or _is_padded(b.T))):
            raise ValueError("the operands' shapes or strides do not fit")
        if gate is not None and (relu or (gate.shape, gate.strides) != (c.shape, c.strides)):
            raise ValueError("a gate has the layout of c, and goes without ReLU")
        self.by_dots = not _is_padded(b) and _is_padded(a) and self.columns <= NARROW and not relu and gate is None
        self.original = self.transposed = zeros((0, 0))
        if not (_is_padded(b) or self.by_dots):
            self.original = with_padding(b.T)
            # The extra padding keeps a column's cache lines from all falling into the same few sets.
            self.transposed = b = zeros((padded(self.depth), padded(self.columns) + PADDING))
        self.sparse = sparse and self.columns >= LEAST_FOR_SPARSE
        slots = -(-self.rows // ROW_GRAIN) if self.sparse else 1
        self.terms, self.live = zeros((slots, padded(self.depth)), np.uint32), zeros(slots, np.int64)
        self.terms[0], self.live[0] = np.arange(padded(self.depth)), self.depth
        self.operands = a, b, c, start, gate  # Keeps their memory alive.
        self.a, self.b, self.c, self.start = (array.ctypes.data for array in (a, b, c, start))
        (self.a_row, self.a_term), (self.b_term, self.b_column), self.c_row = a.strides, b.strides, c.strides[0]
        self.start_row = start.strides[0] if start.ndim == 2 else 0
        self.gate = 0 if gate is None else gate.ctypes.data
        self.floor = np.float32(0 if relu else -math.inf)

    @kernel
    def refresh(self, first: int, end: int) -> None:
        """If b is a transpose, each of its columns needs this before `run`. `first` is a multiple of `PADDING`."""
        original, transposed, end = self.original, self.transposed, min(end, len(self.original))
        whole = max(first, end - end % LANES)
        for row in range(first, whole, LANES):
            for column in range(0, len(transposed), LANES):
                source, target = original[row, column:], transposed[column, row:]
                transpose_block(source, target, original.strides[0], transposed.strides[0])
        for row in range(whole, end):
            for column in range(self.depth):
                transposed[column, row] = original[row, column]

    @kernel
    def run(self, first_row: int, end_row: int) -> None:
        if self.by_dots:
            for row in range(first_row, end_row, DOT_ROWS):
                for column in range(self.columns):
                    dots(self, row, end_row - 1, column)
            return
        vectors = (self.columns + LANES - 1) // LANES
        for row in range(first_row, end_row if self.sparse else 0, ROWS):
            slot = row // ROW_GRAIN
            self.live[slot] = max(1, list_live(self, row, min(row + ROWS, end_row) - 1, self.terms[slot]))
        for first in range(0, self.depth, DEPTH_BLOCK):
            for vector in range(0, vectors, VECTORS):
                width = min(VECTORS, vectors - vector)
                for row in range(first_row, end_row, ROWS):
                    slot = row // ROW_GRAIN * self.sparse
                    terms = self.terms[slot, : self.live[slot]]
                    if first < len(terms):
                        depth = min(DEPTH_BLOCK, len(terms) - first)
                        self._tile(row, min(ROWS, end_row - row), vector * LANES, width, terms, first, depth)

    def _tile(self, row: int, rows: int, column: int, vectors: int, terms: Array, first: int, depth: int) -> None:
        tile(self, row, rows, column, vectors, terms, first, depth, first + depth == len(terms))
