"""Rows of feature vectors, dense or sparse behind one interface, and linear functions of them."""

import numpy as np

from rlrun.jit import Array, Saved, add_scaled, compiled, inline, zeros
from rlrun.jit.routines import relaxed


@inline
@relaxed("reassoc")
def inner(a: Array, b: Array) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@compiled
class Dense:
    values: Saved[Array]

    def __init__(self, rows: int, size: int) -> None:
        self.size, self.values = size, zeros((rows, size), np.float64)

    def dot(self, row: int, weights: Array) -> float:
        return inner(self.values[row], weights)

    def add_to(self, row: int, weights: Array, amount: float) -> None:
        add_scaled(weights, self.values[row], amount)


@compiled
class Sparse:
    """A row lists the features that are 1, each once. The rest are 0, and cost nothing."""

    indices: Saved[Array]

    def __init__(self, rows: int, size: int, active: int) -> None:
        self.size, self.indices = size, zeros((rows, active), np.uint32)

    def dot(self, row: int, weights: Array) -> float:
        indices, total = self.indices[row], 0.0
        for i in range(len(indices)):
            total += weights[indices[i]]
        return total

    def add_to(self, row: int, weights: Array, amount: float) -> None:
        indices = self.indices[row]
        for i in range(len(indices)):
            weights[indices[i]] += amount


Features = Dense | Sparse


@compiled
class Linear:
    """Each output, such as an action's value, is w · x with weights of its own."""

    features: Features
    weights: Saved[Array]
    flat: Array

    def __init__(self, features: Features, outputs: int) -> None:
        self.features, self.weights = features, zeros((outputs, features.size), np.float64)
        self.flat = self.weights.reshape(-1)

    def value(self, row: int, output: int) -> float:
        return self.features.dot(row, self.weights[output])

    def add(self, row: int, output: int, amount: float) -> None:
        """w += amount x"""
        self.features.add_to(row, self.weights[output], amount)

    def export(self) -> Array:
        return self.weights.copy()
