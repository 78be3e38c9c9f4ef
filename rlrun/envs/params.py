"""From `env.params` as a user wrote them to the arguments that a task expects."""

import contextlib
import functools
import inspect
import logging
import os
import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from rlrun.errors import BadInput
from rlrun.paths import found_from

log = logging.getLogger(__name__)

KINDS = {"float": float, "int": int, "bool": bool}
"""The first that an annotation names wins."""
TRUTHS = {
    word: truth for truth, words in ((True, "true yes on 1"), (False, "false no off 0")) for word in words.split()
}


def declared_kinds(maker: Callable[..., Any] | None, defaults: Mapping[str, Any] | None = None) -> dict[str, type]:
    """Which arguments are numbers, switches or text, by their annotations and defaults. A list has its items' kind."""
    kinds = {name: _kind_of(default) for name, default in (defaults or {}).items()}
    with contextlib.suppress(TypeError, ValueError):  # It has no signature.
        for name, each in inspect.signature(maker).parameters.items():  # type: ignore[arg-type]
            words = re.findall(r"\w+", str(each.annotation))
            named = [kind for word, kind in ({"str": str} | KINDS).items() if word in words]
            found = [*named[:1], kinds.get(name), _kind_of(each.default)]
            kinds[name] = float if float in found else next(filter(None, found), None)
    return {name: kind for name, kind in kinds.items() if kind}


def _kind_of(default: Any) -> type | None:
    if isinstance(default, list | tuple):
        return _kind_of(default[0]) if default else None
    return next((kind for kind in (bool, int, float, str) if isinstance(default, kind)), None)


def as_declared(arguments: Mapping[str, Any], kinds: Mapping[str, type]) -> dict[str, Any]:
    """A quoted "false" would otherwise count as true, and 1e3 would not serve as a size."""
    converted = {name: _as_kind(value, kinds.get(name)) for name, value in arguments.items()}
    for name, value in converted.items():
        if kinds.get(name) is bool and isinstance(value, str):
            raise BadInput(f"The argument {name} must be true or false, not {value!r}.")
        for text in _texts(value) if kinds.get(name) is not str else ():
            if not isinstance(_as_kind(_as_kind(text, bool), float), str):
                _warn_of_text(name, text)
    return converted


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    for item in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _texts(item)


@functools.cache
def _warn_of_text(name: str, value: str) -> None:
    log.warning(
        f"The argument {name} has no declared type for {value!r}, so it gets text. If that is not meant, unquote it."
    )


def _as_kind(value: Any, kind: type | None) -> Any:
    if isinstance(value, list):
        return [_as_kind(item, kind) for item in value]
    if kind is bool and isinstance(value, str):
        return TRUTHS.get(value.lower(), value)
    if kind in (int, float) and isinstance(value, str | float):
        with contextlib.suppress(ValueError):
            number = float(value)
            return int(number) if kind is int and number.is_integer() and abs(number) < 2**53 else number
    return value


def located(params: Mapping[str, Any], origin: Path) -> dict[str, Any]:
    """A task opens its files from the current folder, which on a resume need not be where the run began."""
    return {name: _located(value, origin) if isinstance(value, str) else value for name, value in params.items()}


def _located(text: str, origin: Path) -> str:
    """A word such as "train" is not a path just because a folder has that name, so a folder's needs a slash."""
    path = found_from(origin, text)
    is_path = os.path.exists(path) and ("/" in text or path.is_file())  # noqa: PTH110 (Any text is safe with it.)
    return str(path) if is_path and os.path.realpath(text) != os.path.realpath(path) else text
