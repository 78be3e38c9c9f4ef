"""Float32 matrix products, planned once in Python and run in kernels."""

import math

import numpy as np

from rlrun.jit.arrays import Array
from rlrun.jit.host import LANES
from rlrun.jit.memory import zeros
from rlrun.jit.parts import compiled
from rlrun.jit.routines import kernel
from rlrun.jit.tile import DOT_ROWS, LONE_ROW_VECTORS, ROWS, VECTORS, dots, list_live, tile, transpose_block

PADDING = 16
"""Rows are padded with zeros to a multiple of this. It is the same on every CPU, so checkpoints are too."""
NARROW = 6
"""With this many columns or fewer, dot products beat a tile that is mostly padding."""
DEPTH_BLOCK = 256
"""Terms summed at a time, so that the strip of b that they use stays in cache."""
SQUARE_BLOCK = 64
"""The same where a is a transpose, whose terms lie a cache line apart, and b is no wider than this."""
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


@kernel
def transpose(target: Array, target_column: int, source: Array, source_column: int, count: int) -> None:
    """target[:count, target_column:] = source[:, source_column:][:, :count].T, for as many columns as that gives."""
    rows = min(len(source), target.shape[1] - target_column)
    whole_rows, whole_count = rows - rows % LANES, count - count % LANES
    for row in range(0, whole_rows, LANES):
        for i in range(0, whole_count, LANES):
            corners = source[row, source_column + i :], target[i, target_column + row :]
            transpose_block(corners[0], corners[1], source.strides[0], target.strides[0])
    for i in range(whole_count, count):
        for row in range(whole_rows):
            target[i, target_column + row] = source[row, source_column + i]
    for row in range(whole_rows, rows):
        for i in range(count):
            target[i, target_column + row] = source[row, source_column + i]


@compiled
class Product:
    """c = start + a @ b, then either ReLU or zero wherever `gate` is not positive.

    `a` may have any strides. `b` is a `matrix` or the transpose of one, and `c` and `gate` are matrices alike. `start`
    is a padded row, or `c` itself. Each row of c depends only on its own row of a, to the last bit.
    """

    rows: int
    columns: int
    depth: int
    depth_block: int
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
        self.depth_block = SQUARE_BLOCK if self.a_term > 4 and self.columns <= SQUARE_BLOCK else DEPTH_BLOCK
        self.start_row = start.strides[0] if start.ndim == 2 else 0
        self.gate = 0 if gate is None else gate.ctypes.data
        self.floor = np.float32(0 if relu else -math.inf)

    @kernel
    def refresh(self, first: int, end: int) -> None:
        """If b is a transpose, each of its columns needs this before `run`. `first` is a multiple of `PADDING`."""
        transpose(self.transposed, first, self.original[first:end], 0, len(self.transposed))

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
        first = vector = 0
        while first < self.depth:
            lone = end_row - first_row == 1 and vectors - vector >= LONE_ROW_VECTORS
            width = LONE_ROW_VECTORS if lone else min(VECTORS, vectors - vector)
            self._strip(first_row, end_row, vector * LANES, width, first)
            vector += width
            if vector == vectors:
                first, vector = first + self.depth_block, 0

    def _strip(self, row: int, end_row: int, column: int, vectors: int, first: int) -> None:
        while row < end_row:
            rows, slot = end_row - row, row // ROW_GRAIN * self.sparse
            if rows > ROWS:
                rows = ROWS if self.sparse else rows - rows % ROWS
            terms = self.terms[slot, : self.live[slot]]
            if first < len(terms):
                self._tile(row, rows, column, vectors, terms, first, min(self.depth_block, len(terms) - first))
            row += rows

    def _tile(self, row: int, rows: int, column: int, vectors: int, terms: Array, first: int, depth: int) -> None:
        tile(self, row, rows, column, vectors, terms, first, depth, first + depth == len(terms))
