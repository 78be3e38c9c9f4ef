"""Eligibility traces: for each environment, a vector z that is laid out like the flat weights of a `Linear`."""

import numpy as np

from rlrun.jit import Array, Saved, add_scaled, compiled, fill, zeros
from rlrun.linear.features import Dense, Features, Sparse

FADED = 1e-6
PRUNE_EVERY = 8
NEARLY_DENORMAL = 1e-200


@compiled
class DenseTraces:
    features: Dense
    size: int
    values: Saved[Array]

    def __init__(self, features: Dense, envs: int, outputs: int) -> None:
        self.features, self.size = features, features.size
        self.values = zeros((envs, outputs * features.size), np.float64)

    def clear(self, env: int) -> None:
        fill(self.values[env], 0.0)

    def decay(self, env: int, factor: float) -> None:
        values = self.values[env]
        for i in range(len(values)):
            values[i] = 0.0 if abs(values[i]) < NEARLY_DENORMAL else values[i] * factor

    def add(self, env: int, row: int, output: int, amount: float) -> None:
        """z += amount x"""
        self.features.add_to(row, self.values[env, output * self.size :], amount)

    def replace(self, env: int, row: int, output: int, amount: float) -> None:
        """Keeps the larger in size of z and amount x, which extends the rule for features that are 0 or 1."""
        values, features = self.values[env, output * self.size :], self.features.values[row]
        for i in range(len(features)):
            values[i] = values[i] if abs(values[i]) > abs(amount * features[i]) else amount * features[i]

    def dot(self, env: int, row: int, output: int) -> float:
        """z · x"""
        return self.features.dot(row, self.values[env, output * self.size :])

    def add_to(self, env: int, weights: Array, amount: float) -> None:
        """w += amount z"""
        add_scaled(weights, self.values[env], amount)

    def live(self, env: int) -> int:
        return self.values.shape[1]

    def entry(self, env: int, number: int) -> tuple[int, float]:
        """The index and the value of one of the `live` traces."""
        return number, self.values[env, number]


@compiled
class SparseTraces:
    """The same, as a list of the traces that have not faded."""

    features: Sparse
    size: int
    counts: Saved[Array]
    ages: Saved[Array]
    indices: Saved[Array]
    values: Saved[Array]
    places: Array  # For each weight, 1 more than its trace's place in the list, or 0.

    def __init__(self, features: Sparse, envs: int, outputs: int, lasting: bool) -> None:
        self.features, self.size = features, features.size
        room = envs, outputs * (features.size if lasting else features.indices.shape[1])
        self.counts, self.ages = zeros(envs, np.int64), zeros(envs, np.int64)
        self.indices, self.values = zeros(room, np.uint32), zeros(room, np.float64)
        self.places = zeros((envs, outputs * features.size), np.uint32)

    def after_load(self) -> None:
        if not ((self.counts >= 0) & (self.counts <= self.indices.shape[1])).all():
            raise ValueError("its traces are out of range")
        for places, indices, count in zip(self.places, self.indices, self.counts, strict=True):
            places[indices[:count]] = np.arange(1, count + 1)

    def clear(self, env: int) -> None:
        indices, places = self.indices[env], self.places[env]
        for i in range(self.counts[env]):
            places[indices[i]] = 0
        self.counts[env] = self.ages[env] = 0

    def decay(self, env: int, factor: float) -> None:
        if factor == 0:
            self.clear(env)
            return
        values = self.values[env]
        for i in range(self.counts[env]):
            values[i] *= factor
        self.ages[env] += 1
        if self.ages[env] % PRUNE_EVERY == 0:
            self._prune(env)

    def _prune(self, env: int) -> None:
        indices, values, places, count = self.indices[env], self.values[env], self.places[env], self.counts[env]
        for i in range(count - 1, -1, -1):
            if abs(values[i]) < FADED:
                count -= 1
                places[indices[count]] = i + 1
                places[indices[i]] = 0
                indices[i], values[i] = indices[count], values[count]
        self.counts[env] = count

    def _place(self, env: int, index: int) -> int:
        """Of a weight's trace, which joins the list if it is not there."""
        if self.places[env, index] == 0:
            count = self.counts[env]
            self.indices[env, count], self.values[env, count] = index, 0.0
            self.places[env, index] = self.counts[env] = count + 1
        return self.places[env, index] - 1

    def add(self, env: int, row: int, output: int, amount: float) -> None:
        active, first = self.features.indices[row], output * self.size
        for i in range(len(active)):
            self.values[env, self._place(env, first + active[i])] += amount

    def replace(self, env: int, row: int, output: int, amount: float) -> None:
        active, first = self.features.indices[row], output * self.size
        for i in range(len(active)):
            place = self._place(env, first + active[i])
            self.values[env, place] = max(self.values[env, place], amount)

    def dot(self, env: int, row: int, output: int) -> float:
        active, places, total = self.features.indices[row], self.places[env, output * self.size :], 0.0
        for i in range(len(active)):
            if places[active[i]]:
                total += self.values[env, places[active[i]] - 1]
        return total

    def add_to(self, env: int, weights: Array, amount: float) -> None:
        indices, values = self.indices[env], self.values[env]
        for i in range(self.counts[env]):
            weights[indices[i]] += amount * values[i]

    def live(self, env: int) -> int:
        return self.counts[env]

    def entry(self, env: int, number: int) -> tuple[int, float]:
        return np.int64(self.indices[env, number]), self.values[env, number]  # type: ignore[return-value]


Traces = DenseTraces | SparseTraces


def traces_for(features: Features, envs: int, outputs: int, lasting: bool) -> Traces:
    """Traces that are not `lasting` are always decayed by 0, so they need room for one step only."""
    if isinstance(features, Dense):
        return DenseTraces(features, envs, outputs)
    return SparseTraces(features, envs, outputs, lasting)
