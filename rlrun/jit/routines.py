"""The three sorts of function that run in compiled code, and how Python calls a kernel."""

import ctypes
import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np

from rlrun.jit.cache import source_digest
from rlrun.jit.exceptions import exception_at
from rlrun.jit.kinds import C_TYPES, SCALAR_KINDS, Kind
from rlrun.jit.linker import Linked, link
from rlrun.jit.parts import array_kind, is_part, layout_of

F = TypeVar("F", bound=Callable[..., Any])


class Routine:
    def __init__(self, function: Callable[..., Any]) -> None:
        functools.update_wrapper(cast(Any, self), function)
        self.function = function


class Inline(Routine):
    def __call__(self, *arguments: Any) -> Any:
        return self.function(*arguments)


class Native(Routine):
    def __init__(self, function: Callable[..., Any], returns: Kind | None) -> None:
        super().__init__(function)
        self.returns = returns


class Kernel(Routine):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self.source = source_digest(function.__module__)
        self.link = functools.cache(self._link)

    def _link(self, kinds: tuple[Kind, ...]) -> Linked:
        return link(self.function, self.source, kinds)

    def __call__(self, *arguments: Any) -> Any:
        return self.bind(*arguments)()

    def __get__(self, part: object, owner: type | None = None) -> Any:
        if part is None:
            return self
        if self.function.__code__.co_argcount > 1:
            return functools.partial(self, part)
        # Later lookups find the bound call on the part itself, which makes this the cheapest way into a kernel.
        call = part.__dict__[self.function.__name__] = self.bind(part)
        # In `Part().method()` the call outlives the part. Holding the part itself would be a cycle, freed late.
        call.fields = [value for value in vars(part).values() if value is not call]  # type: ignore[attr-defined]
        return call

    def bind(self, *arguments: Any) -> Callable[[], Any]:
        """A call with these arguments, ready to repeat. The caller keeps the arguments alive. It releases the GIL."""
        kinds, values = zip(*map(_flatten, arguments), strict=True)
        linked = self.link(kinds)
        result, raised = C_TYPES[linked.returns or "int64"](), ctypes.c_int64()
        # numba's convention: places for the result and for an exception come first, and a status is returned.
        words = [ctypes.byref(result), ctypes.byref(raised), *(word for value in values for word in value)]
        function = functools.partial(_ENTRY_POINT(linked.address), *words)
        returns = linked.returns is not None

        def call() -> Any:
            if function() > 0:
                raise exception_at(raised.value)
            return result.value if returns else None

        return call


_ENTRY_POINT = ctypes.CFUNCTYPE(ctypes.c_int)


def _flatten(value: Any) -> tuple[Kind, list[Any]]:
    if is_part(value):
        layout = layout_of(value)
        return layout.kind, [ctypes.c_void_p(layout.address)]
    if isinstance(value, np.ndarray):
        words = 0, 0, value.size, value.itemsize, value.ctypes.data, *value.shape, *value.strides
        return array_kind(value), list(map(ctypes.c_int64, words))
    kind = SCALAR_KINDS[type(value)]
    return kind, [C_TYPES[kind](value)]


def kernel(function: F) -> F:
    """Compile and cache a function or method alone. Other kernels call it by symbol, and so does Python.

    It takes parts, numbers and contiguous arrays, by position, and returns a number or nothing.
    """
    return cast(F, Kernel(function))


def inline(function: F) -> F:
    """Let kernels call a function, whose code is copied into theirs. From Python it is plain Python."""
    return cast(F, Inline(function))


def relaxed(*flags: str) -> Callable[[F], F]:
    """Allow more of LLVM's fast-math flags in one function. Its results are still fixed for a given CPU."""

    def mark(function: F) -> F:
        function.fast_math = set(flags)  # type: ignore[attr-defined]
        return function

    return mark


def native(returns: Kind | None = None) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Define a function for kernels by the LLVM instructions that it emits.

    It is given a builder and then its arguments: numbers as values, arrays as pointers to their data, parts as
    objects whose attributes load their fields, and kernel methods as objects with a `part` and a way to `declare` them.
    """
    return lambda emit: cast(Callable[..., Any], Native(emit, returns))
