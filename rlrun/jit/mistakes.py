"""numba's page about a function that it cannot compile, as a few lines about the user's own."""

import builtins
import contextlib
import dis
import inspect
import linecache
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from numba.core import errors

from rlrun.errors import BadInput
from rlrun.sources import PACKAGE

ADVICE = {
    r"NRT required|[Oo]nly accept returning of array|Cannot infer the type of variable.*(list|Dict)": (
        "compiled code cannot make an array, a list or a text, nor use the operations on whole arrays that do. "
        "Use a loop, `state`, or an array made in __post_init__"
    ),
    r"Untyped global name '(\w+)'.*class 'function'": (
        r"\1 is a plain Python function. Decorate it with @inline, from rlrun.tasks"
    ),
    r"Unknown attribute '(\w+)' of type \w+_[0-9a-f]{8}": (
        r"\1 is not a field that compiled code can see. Declare it in the class as a number or an array: `\1: float`"
    ),
    r"NameError: (name '\w+' is not defined)": r"\1",
    r"No implementation of function \w+\(<(?:built-in )?(?:function|class) '?([\w.]+).*?>>> \w+(\(.*?\))\n": (
        r"compiled code has no \1 for \2"
    ),
}
UNLINKED = {
    r"(numpy\.)?random\.\w+": "it would ignore the run's seed. Use the `random` argument",
    r"builtins\.print|math\.(gamma|ldexp|frexp)": "it needs Python's runtime",
}
"""numba compiles these into calls of its own library, which a cached kernel does without."""
BOILERPLATE = r"^(Failed in|During:|File |<source|\^)"


def is_users(function: Callable[..., Any]) -> bool:
    return not Path(function.__code__.co_filename).is_relative_to(PACKAGE)


@contextlib.contextmanager
def explained(function: Callable[..., Any]) -> Iterator[None]:
    if is_users(function):
        _refuse_unlinked(function)
    try:
        yield
    except (errors.NumbaError, errors.UnsupportedBytecodeError, NotImplementedError) as error:
        if not is_users(function):
            raise
        code, text = function.__code__, re.sub(r"\x1b\[\d+m", "", str(error))
        lines = re.findall(re.escape(code.co_filename) + r'(?: \(|", line )(\d+)', text)
        named = re.findall(r"name '(\w+)'", text)[:1]  # numba gives a global's error the function's line.
        uses = [step.positions for step in dis.get_instructions(code) if step.argval in named]
        line = int(next(iter([use.lineno for use in uses if use and use.lineno] + lines), code.co_firstlineno))
        raise _refusal(function, line, _reason(text)) from None


def _refusal(function: Callable[..., Any], line: int, reason: str) -> BadInput:
    file = function.__code__.co_filename
    source = linecache.getline(file, line).strip()
    return BadInput(f"{file}, line {line}, in {function.__name__}, cannot be compiled: {reason}.\n    {source}")


def _refuse_unlinked(function: Callable[..., Any]) -> None:
    name = ""
    for step in dis.get_instructions(function):
        if step.opname == "LOAD_GLOBAL":
            value = function.__globals__.get(step.argval, getattr(builtins, step.argval, None))
            name = value.__name__ if inspect.ismodule(value) else f"{getattr(value, '__module__', '')}.{step.argval}"
        else:
            name = f"{name}.{step.argval}" if name and step.opname in ("LOAD_ATTR", "LOAD_METHOD") else ""
        for pattern, reason in UNLINKED.items():
            if re.fullmatch(pattern, name) and step.positions and step.positions.lineno:
                raise _refusal(function, step.positions.lineno, f"{name} is not available, since {reason}")


def _reason(text: str) -> str:
    for pattern, advice in ADVICE.items():
        if found := re.search(pattern, text, re.DOTALL):
            return found.expand(advice)
    return next(line for line in text.splitlines() if line.strip() and not re.match(BOILERPLATE, line)).rstrip(".:")[
        :200
    ]
