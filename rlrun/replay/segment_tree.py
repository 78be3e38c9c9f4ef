"""A tree of sums and minima over an array of non-negative numbers.

A node's eight children fill one cache line, so a million leaves are 7 levels down instead of 20.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from rlrun.jit import Array, compiled, inline, kernel, zeros
from rlrun.jit.arrays import prefetch
from rlrun.jit.shares import FAN, FAN_BITS, pick_share


@inline
def _lesser(a: float, b: float) -> float:
    return a if a < b else b


@compiled
class SegmentTree:
    """Sums and minima of ranges, and the search for a prefix sum, each in logarithmic time.

    >>> tree = SegmentTree(4)
    >>> tree[[2, 3]] = [1, 3]
    >>> tree.sum(), tree.sum(0, 3), tree.min(), tree.find(0.5), tree.find(1)
    (4.0, 1.0, 1.0, 2, 3)

    A leaf that was never set counts as 0 in a sum and is left out of a minimum. Each node is recomputed from its
    children, never adjusted, so rounding errors do not build up.
    """

    capacity: int
    levels: Array  # Where each level starts, from the leaves up to the root.
    sums: Array
    minima: Array

    def __init__(self, capacity: int) -> None:
        if capacity < 1:
            raise ValueError(f"a tree needs at least one leaf, not {capacity}")
        groups = [-(-capacity // FAN)]
        while groups[-1] > 1:
            groups.append(-(-groups[-1] // FAN))
        self.capacity, self.levels = capacity, FAN * np.cumsum([0, *groups])
        self.sums, self.minima = (zeros(self.levels[-1] + 1, np.float64) for _ in range(2))
        self.minima[:] = math.inf

    def __len__(self) -> int:
        return self.capacity

    def __getitem__(self, leaves: ArrayLike) -> Array:
        return self.sums[self._checked(leaves)]

    def __setitem__(self, leaves: ArrayLike, values: ArrayLike) -> None:
        """Set one leaf or an array of them. Of two values for one leaf, the later wins."""
        leaves = self._checked(leaves).ravel()
        values = np.array(np.broadcast_to(values, leaves.shape), np.float64)
        if not (np.isfinite(values) & (values >= 0)).all():
            raise ValueError("a leaf's value must be finite and not negative")
        self.assign(leaves, values)

    def _checked(self, leaves: ArrayLike) -> Array:
        leaves = np.asarray(leaves)
        if leaves.size and (leaves.dtype.kind not in "iu" or leaves.min() < 0 or leaves.max() >= self.capacity):
            raise IndexError(f"leaves are numbered from 0 to {self.capacity - 1}")
        return leaves.astype(np.int64)

    def sum(self, start: int = 0, end: int | None = None) -> float:
        """Of the leaves in [start, end). It is 0 for an empty range."""
        return self._reduce(*self._range(start, end), False)

    def min(self, start: int = 0, end: int | None = None) -> float:
        """Of the leaves in [start, end). It is infinity for an empty range."""
        return self._reduce(*self._range(start, end), True)

    def _range(self, start: int, end: int | None) -> tuple[int, int]:
        return slice(start, end).indices(self.capacity)[:2]

    def find(self, prefix: ArrayLike) -> Array | int:
        """The first leaf at which the running sum exceeds `prefix`, or else the last that is not 0."""
        prefixes = np.array(prefix, np.float64)
        if not (prefixes >= 0).all() or self.total() == 0:
            raise ValueError("a search needs a prefix of 0 or more, and a leaf above 0")
        leaves = np.zeros(prefixes.size, np.int64)
        self.search(prefixes.ravel(), leaves)
        return leaves.reshape(prefixes.shape) if prefixes.ndim else leaves.item()

    # What follows trusts its arguments, and is for kernels.

    def total(self) -> float:
        return self.sums[len(self.sums) - 1]

    def smallest(self) -> float:
        return self.minima[len(self.minima) - 1]

    @kernel
    def assign(self, leaves: Array, values: Array) -> None:
        for i in range(len(leaves)):
            self.sums[leaves[i]] = self.minima[leaves[i]] = values[i]
        # Level by level, so that the cache misses of different leaves overlap.
        for level in range(1, len(self.levels)):
            previous = -1
            for i in range(len(leaves)):
                node = leaves[i] >> (FAN_BITS * level)
                if node != previous:
                    self._recompute(self.levels[level] + node, self.levels[level - 1] + FAN * node)
                previous = node

    def _recompute(self, node: int, first_child: int) -> None:
        s, m = self.sums[first_child:], self.minima[first_child:]
        self.sums[node] = ((s[0] + s[4]) + (s[2] + s[6])) + ((s[1] + s[5]) + (s[3] + s[7]))
        even = _lesser(_lesser(m[0], m[4]), _lesser(m[2], m[6]))
        self.minima[node] = _lesser(even, _lesser(_lesser(m[1], m[5]), _lesser(m[3], m[7])))

    @kernel
    def search(self, prefixes: Array, leaves: Array) -> None:
        """`find`, for many prefixes, which it overwrites."""
        for i in range(len(leaves)):
            leaves[i] = 0
        for level in range(len(self.levels) - 2, -1, -1):
            nodes, below = self.sums[self.levels[level] :], self.sums[self.levels[max(level - 1, 0)] :]
            for i in range(len(leaves)):
                leaves[i] = FAN * leaves[i] + pick_share(nodes, FAN * leaves[i], prefixes, i)
                prefetch(below, FAN * leaves[i] if level else 0)

    @kernel
    def _reduce(self, start: int, end: int, least: bool) -> float:
        nodes, result = (self.minima, math.inf) if least else (self.sums, 0.0)
        for level in range(len(self.levels)):
            # Take nodes from both ends until what is left is whole groups, which the next level covers.
            while start < end and (start % FAN or end % FAN):
                if start % FAN:
                    node, start = start, start + 1
                else:
                    node = end = end - 1
                value = nodes[self.levels[level] + node]
                result = _lesser(result, value) if least else result + value
            if start >= end:
                break
            start, end = start // FAN, end // FAN
        return result
