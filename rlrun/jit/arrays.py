"""Arrays for kernels, and the few operations on them that are slow, or slow to compile, in numba's own form."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numpy.typing import NDArray

from rlrun.jit.routines import inline, native

Array = NDArray[Any]

f32 = cast(Callable[[Any], float], np.float32)
"""In a kernel, a bare literal such as 0.5 makes its whole expression float64, at half the speed."""


@native()
def prefetch(builder: Any, array: Any, index: Any) -> None:
    """Start loading what lies `index` items past the array's start, so that the cache misses of a loop overlap."""
    word, pointer = ir.IntType(32), ir.IntType(8).as_pointer()
    signature = ir.FunctionType(ir.VoidType(), [pointer, word, word, word])
    hint = builder.module.declare_intrinsic("llvm.prefetch.p0", (), signature)
    for_reading, keep, data = word(0), word(3), word(1)
    builder.call(hint, [builder.bitcast(builder.gep(array, [index]), pointer), for_reading, keep, data])


@inline
def copy(target: Array, source: Array) -> None:
    """target[: len(source)] = source, for vectors."""
    for i in range(len(source)):
        target[i] = source[i]


@inline
def fill(target: Array, value: float) -> None:
    for i in range(len(target)):
        target[i] = value


@inline
def add_scaled(target: Array, source: Array, amount: float) -> None:
    for i in range(len(source)):
        target[i] += amount * source[i]
