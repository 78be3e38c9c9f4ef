"""All that knows numba and LLVM. The rest of rlrun writes plain Python with these decorators.

A `@compiled` class is a *part*: its annotated fields live in memory that kernels can read. Its `@kernel` methods are
compiled, and can be called from Python. Its other methods, and `@inline` functions, are copied into the kernels that
call them. Kernels allocate nothing.
"""

from rlrun.jit.arrays import Array, add_scaled, copy, f32, fill
from rlrun.jit.memory import zeros
from rlrun.jit.parts import Saved, Spaced, compiled, is_part, load_state, saved_state
from rlrun.jit.random import Random, derive_seed
from rlrun.jit.routines import inline, kernel

__all__ = [
    "Array",
    "Random",
    "Saved",
    "Spaced",
    "add_scaled",
    "compiled",
    "copy",
    "derive_seed",
    "f32",
    "fill",
    "inline",
    "is_part",
    "kernel",
    "load_state",
    "saved_state",
    "zeros",
]
