"""What threads in compiled code need of the CPU and the operating system."""

import platform
import time
from typing import Any

from llvmlite import ir

from rlrun.jit.arrays import Array
from rlrun.jit.routines import inline, native

WORD, INT, POINTER = ir.IntType(64), ir.IntType(32), ir.IntType(8).as_pointer()
PAUSES_A_YIELD = 64
TURNS_AWAKE = 100_000
"""A few milliseconds' worth."""
NAP_MICROSECONDS = 50


@native("int64")
def load(builder: Any, words: Any, index: Any) -> Any:
    """Whoever reads a word that was `store`d also sees all that its writer did before."""
    return builder.load_atomic(builder.gep(words, [index]), "acquire", 8)


@native()
def store(builder: Any, words: Any, index: Any, value: Any) -> None:
    builder.store_atomic(value, builder.gep(words, [index]), "release", 8)


@native("int64")
def add(builder: Any, words: Any, index: Any, amount: Any) -> Any:
    """Returns what the word was."""
    return builder.atomic_rmw("add", builder.gep(words, [index]), amount, "acq_rel")


@native("bool")
def _exchange(builder: Any, words: Any, index: Any, old: Any, new: Any) -> Any:
    return builder.extract_value(builder.cmpxchg(builder.gep(words, [index]), old, new, "acq_rel", "monotonic"), 1)


@inline
def claim(words: Array, index: int, old: int, new: int) -> bool:
    """Of the threads that try to change the word from `old`, one succeeds."""
    return load(words, index) == old and _exchange(words, index, old, new)


def _call(builder: Any, name: str, returns: Any, *arguments: Any) -> Any:
    signature = ir.FunctionType(returns, [argument.type for argument in arguments])
    return builder.call(builder.module.declare_intrinsic(name, (), signature), arguments)


def _scratch(builder: Any, words: int) -> Any:
    with builder.goto_entry_block():
        return builder.alloca(WORD, words)


@native()
def _pause(builder: Any) -> None:
    if platform.machine() == "x86_64":
        _call(builder, "llvm.x86.sse2.pause", ir.VoidType())


@native()
def _give_way(builder: Any) -> None:
    _call(builder, "sched_yield", INT)


@inline
def spin(turns: int) -> int:
    """One turn of a wait, which lets any other thread have the core. Returns the next turn's number."""
    if turns >= TURNS_AWAKE:
        sleep(NAP_MICROSECONDS)
    elif turns % PAUSES_A_YIELD == PAUSES_A_YIELD - 1:
        _give_way()
    else:
        _pause()
    return turns + 1


@native()
def sleep(builder: Any, microseconds: Any) -> None:
    _call(builder, "usleep", INT, builder.trunc(microseconds, INT))


@native()
def send(builder: Any, pipe: Any) -> None:
    """Write a byte."""
    byte = _scratch(builder, 1)
    builder.store(WORD(0), byte)
    _call(builder, "write", WORD, builder.trunc(pipe, INT), byte, WORD(1))


@native()
def receive(builder: Any, pipe: Any) -> None:
    """Sleep until there is a byte to read, or a signal comes."""
    _call(builder, "read", WORD, builder.trunc(pipe, INT), _scratch(builder, 1), WORD(1))


@native("int64")
def nanoseconds(builder: Any) -> Any:
    clock = _scratch(builder, 2)
    _call(builder, "clock_gettime", INT, INT(time.CLOCK_MONOTONIC), clock)
    seconds, rest = (builder.load(builder.gep(clock, [WORD(index)])) for index in (0, 1))
    return builder.add(builder.mul(seconds, WORD(10**9)), rest)


@native("int64")
def code_of(builder: Any, method: Any) -> Any:
    """The address of a kernel method that takes two whole numbers."""
    return builder.ptrtoint(method.declare("int64", "int64"), WORD)


@native("int64")
def owner_of(builder: Any, method: Any) -> Any:
    return builder.ptrtoint(method.part, WORD)


@native("bool")
def raises(builder: Any, code: Any, owner: Any, first: Any, second: Any) -> Any:
    """Call a method by its `code_of` and `owner_of`, in numba's convention. Returns whether it raised."""
    result, error = _scratch(builder, 1), _scratch(builder, 1)
    arguments = result, error, builder.inttoptr(owner, POINTER), first, second
    signature = ir.FunctionType(INT, [argument.type for argument in arguments])
    return builder.icmp_signed(">", builder.call(builder.inttoptr(code, signature.as_pointer()), arguments), INT(0))


@native("int64")
def attempt(builder: Any, method: Any, index: Any) -> Any:
    """Call method(index). Returns 0, or if it raised, an address for `exception_at`."""
    function = method.declare("int64")
    result, error = (builder.bitcast(_scratch(builder, 1), place.type) for place in function.args[:2])
    raised = builder.icmp_signed(">", builder.call(function, [result, error, method.part, index]), INT(0))
    return builder.select(raised, builder.ptrtoint(builder.load(error), WORD), WORD(0))
