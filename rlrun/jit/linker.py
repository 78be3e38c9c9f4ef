"""Brings a kernel's machine code into this process: from the cache if it can, which needs no numba."""

import functools
import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from llvmlite import binding

from rlrun.jit import cache
from rlrun.jit.kinds import Kind

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Linked:
    symbol: str
    address: int
    returns: str | None
    library: Any  # The code lives as long as this does.


_linked: dict[str, Linked] = {}
_lock = threading.RLock()
_seconds_compiling = 0.0


def working_seconds() -> float:
    """A clock that stands still during compilation."""
    return time.perf_counter() - _seconds_compiling


def link(function: Callable[..., Any], source: str, kinds: tuple[Kind, ...]) -> Linked:
    """The machine code of `function`, whose source has the hash `source`, for arguments of these kinds."""
    global _seconds_compiling
    key = cache.key_for(function.__module__, function.__qualname__, source, kinds)
    with _lock:
        if linked := _from_cache(key):
            return linked
        _announce()
        began = working_seconds()
        with cache.building(key):
            linked = _from_cache(key) or _compile(function, kinds, key)
        _seconds_compiling = time.perf_counter() - began
        return linked


def _compile(function: Callable[..., Any], kinds: tuple[Kind, ...], key: str) -> Linked:
    from rlrun.jit.backend import build

    entry = build(function, kinds, key)
    cache.write(key, entry)
    log.debug("compiled %s", function.__qualname__)
    return _load(key, entry)


@functools.cache
def _announce() -> None:
    log.info("Compiling for this CPU. That takes a few seconds, once: later runs find the code in a cache.")


def _from_cache(key: str) -> Linked | None:
    if key in _linked:
        return _linked[key]
    entry = cache.read(key)
    return _load(key, entry) if entry and all(map(_from_cache, entry.calls)) else None


def _load(key: str, entry: cache.Entry) -> Linked:
    builder = binding.JITLibraryBuilder().add_object_img(entry.code).add_current_process().export_symbol(key)
    for callee in entry.calls:
        builder.import_symbol(callee, _linked[callee].address)
    library = builder.link(_engine(), key)
    _linked[key] = Linked(key, library[key], entry.returns, library)
    return _linked[key]


@functools.cache
def _engine() -> Any:
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    # LLVM's older linker maps a kernel's code and its constants apart, and aborts if a large array lies between.
    return binding.create_lljit_compiler(use_jit_link=True)
