import math

import numpy as np

from rlrun.jit import Array, Saved, compiled, zeros


@compiled
class Tally:
    """Means of some numbers over the updates between two rows of metrics."""

    sums: Saved[Array]
    count: Saved[int]

    def __init__(self, *names: str) -> None:
        self.names, self.sums, self.count = names, zeros(len(names), np.float64), 0

    def add(self, values: tuple[float, ...]) -> None:
        for i in range(len(values)):
            self.sums[i] += values[i]
        self.count += 1

    def drain(self) -> dict[str, float]:
        means = (self.sums / (self.count or math.nan)).tolist()
        self.sums[:], self.count = 0, 0
        return dict(zip(self.names, means, strict=True))
