"""The types of the values that kernels take, described without importing numba.

A kind never includes a size or a value, so changing a number never recompiles.
"""

import ctypes
import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np

# A scalar's kind is its NumPy name.
SCALAR_KINDS: dict[Any, str] = {
    bool: "bool",
    int: "int64",
    float: "float64",
    np.float32: "float32",
    np.uint64: "uint64",
}
C_TYPES: dict[str, Any] = {
    "bool": ctypes.c_bool,
    "int64": ctypes.c_int64,
    "float64": ctypes.c_double,
    "float32": ctypes.c_float,
    "uint64": ctypes.c_uint64,
}


@dataclass(frozen=True)
class ArrayKind:
    """As a field, an array takes a word for its address, one for each length, and one for its rows' stride."""

    dtype: str
    ndim: int
    spaced: bool = False  # Otherwise it is C-contiguous.


@dataclass(frozen=True, repr=False, eq=False)
class PartKind:
    """A pointer to a part's fields, which are laid out in 64-bit words."""

    cls: type
    source: str  # A hash of the code behind the class.
    fields: tuple[tuple[str, "Kind"], ...]

    @cached_property
    def offsets(self) -> dict[str, int]:
        offsets, word = {}, 0
        for name, kind in self.fields:
            offsets[name] = word
            word += 2 + kind.ndim if isinstance(kind, ArrayKind) else 1
        return offsets

    @cached_property
    def _text(self) -> str:
        fields = hashlib.sha256(repr(self.fields).encode()).hexdigest()[:32]
        return f"{self.cls.__module__}.{self.cls.__qualname__}@{self.source}:{fields}"

    def __repr__(self) -> str:
        return self._text


part_kind: Callable[..., PartKind] = cache(PartKind)
"""Kinds that are alike are one object, since every call from Python looks up a deep tree of them."""


@dataclass(frozen=True)
class SequenceKind:
    """A tuple of any length whose parts are each one of `choices`.

    It is a pointer to its length, which is followed by each part's index in `choices` and its address.
    """

    choices: tuple[PartKind, ...]


Kind = str | ArrayKind | PartKind | SequenceKind
