"""Random streams. Each is one word of state, so it is cheap to have one for every episode and to save it."""

import hashlib
import math
from typing import Any

import numpy as np
from llvmlite import ir

from rlrun.jit.arrays import Array, f32
from rlrun.jit.maths import log, sincos
from rlrun.jit.parts import Saved, compiled, layout_of
from rlrun.jit.routines import inline, native

GOLDEN_GAMMA = np.uint64(0x9E3779B97F4A7C15)
MIX_FIRST, MIX_SECOND = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)


def derive_seed(seed: int, purpose: str) -> int:
    """A 52-bit seed for one use of a run's seed. It is unrelated to any other, and a float64 holds it exactly."""
    return int(hashlib.sha256(f"{seed}/{purpose}".encode()).hexdigest()[:13], 16)


@inline
def _mix(word: np.uint64) -> np.uint64:
    word = (word ^ (word >> np.uint64(30))) * MIX_FIRST
    word = (word ^ (word >> np.uint64(27))) * MIX_SECOND
    return word ^ (word >> np.uint64(31))


@compiled
class Random:
    """SplitMix64 (Steele, Lea and Flood, 2014). Its methods run only in kernels."""

    state: Saved[np.uint64]

    def __init__(self, seed: int) -> None:
        self.state = np.uint64(seed)

    def restart(self, seed: int, branch: int) -> None:
        """Start the stream that belongs to this pair. Neighbouring pairs give unrelated streams."""
        self.state = _mix(_mix(np.uint64(seed) + GOLDEN_GAMMA) + np.uint64(branch))

    def bits(self) -> np.uint64:
        self.state += GOLDEN_GAMMA
        return _mix(self.state)

    def random(self) -> float:
        """Uniform in [0, 1)."""
        return float(np.int64(self.bits() >> np.uint64(11))) * 2.0**-53

    def uniform(self, low: float, high: float) -> float:
        return low + (high - low) * self.random()

    def below(self, count: int) -> int:
        """Uniform over 0, ..., count - 1."""
        return int(self.random() * count)

    def normal(self) -> float:
        """Standard normal, by the Box-Muller transform."""
        radius = math.sqrt(-2 * math.log(1 - self.random()))
        return radius * sincos(2 * math.pi * self.random())[0]

    def fill_normal(self, values: Array) -> None:
        """The same in float32, several at a time: the stream's next words are known in advance."""
        state = self.state
        for i in range(len(values)):
            word = _mix(state + np.uint64(i + 1) * GOLDEN_GAMMA)
            high, low = np.int32(word >> np.uint64(40)), np.int32(word & np.uint64(2**24 - 1))
            radius = math.sqrt(abs(f32(2) * log((f32(high) + f32(1)) * f32(2.0**-24))))
            values[i] = radius * f32(sincos(low * (2 * math.pi * 2.0**-24))[0])
        self.state = state + np.uint64(len(values)) * GOLDEN_GAMMA


@native(layout_of(Random(0)).kind)
def stream_at(builder: Any, states: Any, index: Any) -> Any:
    """The `Random` whose state is `states[index]`, in an array of uint64."""
    return builder.bitcast(builder.gep(states, [index]), ir.IntType(8).as_pointer())
