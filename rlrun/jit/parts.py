"""Parts: objects whose fields Python lays out and owns, and that kernels reach through one pointer."""

import ctypes
import threading
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Annotated, Any, ClassVar, TypeVar, get_args, get_origin, get_type_hints

import numpy as np
from numpy.typing import NDArray

from rlrun.jit.cache import source_digest
from rlrun.jit.kinds import C_TYPES, SCALAR_KINDS, ArrayKind, Kind, PartKind, SequenceKind, part_kind
from rlrun.jit.memory import zeros

T = TypeVar("T")
Saved = Annotated[T, "saved"]
"""Marks a field that a checkpoint holds: one that changes as a run goes on, and that the next step depends on."""
Spaced = np.ndarray[Any, Any]
"""Marks an array field whose rows are contiguous but may lie apart, such as a column of records."""

_laying_out = threading.RLock()


@dataclass(frozen=True)
class Declaration:
    """What `@compiled` read from a class."""

    fields: dict[str, Any]
    saved: set[str]
    source: str


@dataclass(frozen=True)
class Layout:
    kind: PartKind
    address: int
    memory: list[NDArray[np.int64]]


def compiled(cls: type[T]) -> type[T]:
    """Make a class a part. Kernels see those annotated fields that hold numbers, arrays, parts or tuples of parts.

    Kernels may change numbers and the contents of arrays. Nothing may rebind any other field once a kernel has it.
    """
    hints = get_type_hints(cls, include_extras=True)
    hints = {name: hint for name, hint in hints.items() if get_origin(hint) is not ClassVar}
    saved = {name for name, hint in hints.items() if get_origin(hint) is Annotated}
    fields = {name: get_args(hint)[0] if name in saved else hint for name, hint in hints.items()}
    for name, hint in fields.items():
        if hint in SCALAR_KINDS:
            setattr(cls, name, _scalar_property(name, C_TYPES[SCALAR_KINDS[hint]]))
    source = "+".join(dict.fromkeys(source_digest(base.__module__) for base in cls.__mro__[:-1]))
    cls._declaration = Declaration(fields, saved, source)  # type: ignore[attr-defined]
    cls.__setattr__ = _set_unless_lent  # type: ignore[method-assign]
    return cls


def _scalar_property(name: str, c_type: Any) -> property:
    def read(part: Any) -> Any:
        return part.__dict__[name].value

    def write(part: Any, value: Any) -> None:
        with _laying_out:  # Which moves the number.
            part.__dict__.setdefault(name, c_type()).value = value

    return property(read, write)


def _set_unless_lent(part: Any, name: str, value: Any) -> None:
    lent = "_layout" in part.__dict__ and name in part._layout.kind.offsets
    if lent and part._declaration.fields[name] not in SCALAR_KINDS and value is not part.__dict__[name]:
        raise AttributeError(f"kernels point to {type(part).__name__}.{name}, so change it in place")
    object.__setattr__(part, name, value)


def is_part(value: object) -> bool:
    return hasattr(type(value), "_declaration")


def layout_of(part: Any) -> Layout:
    if "_layout" not in part.__dict__:
        with _laying_out:  # Two threads can come to a new part at once.
            part.__dict__["_layout"] = part.__dict__.get("_layout") or _lay_out(part)
    return part._layout


def array_kind(array: NDArray[Any]) -> ArrayKind:
    if not (array.flags.c_contiguous and array.dtype.isnative):
        raise TypeError("kernels take only C-contiguous arrays in this machine's byte order")
    return ArrayKind(array.dtype.name, array.ndim)


def _lay_out(part: Any) -> Layout:
    fields: list[tuple[str, Kind]] = []
    words: list[int] = []
    tables = []
    for name, hint in part._declaration.fields.items():
        value = getattr(part, name)
        if hint in SCALAR_KINDS:
            fields.append((name, SCALAR_KINDS[hint]))
            words.append(0)
        elif isinstance(value, np.ndarray):
            spaced = hint == Spaced
            fields.append((name, replace(array_kind(value[:1] if spaced else value), spaced=spaced)))
            words += value.ctypes.data, *value.shape, value.strides[0]
        elif is_part(value):
            fields.append((name, layout_of(value).kind))
            words.append(layout_of(value).address)
        elif isinstance(value, tuple) and all(map(is_part, value)):
            members = list(map(layout_of, value))
            choices = tuple(sorted({member.kind for member in members}, key=repr))
            entries = [word for member in members for word in (choices.index(member.kind), member.address)]
            tables.append(np.array([len(members), *entries], np.int64))
            fields.append((name, SequenceKind(choices)))
            words.append(tables[-1].ctypes.data)
    kind = part_kind(type(part), part._declaration.source, tuple(fields))
    memory = zeros(len(words), np.int64)
    memory[:] = words
    for name, field_kind in fields:
        if isinstance(field_kind, str):
            cell = C_TYPES[field_kind].from_buffer(memory, ctypes.sizeof(ctypes.c_int64) * kind.offsets[name])
            cell.value = getattr(part, name)
            part.__dict__[name] = cell
    return Layout(kind, memory.ctypes.data, [memory, *tables])


def parts_within(part: Any, kind: type[T]) -> Iterator[T]:
    """Those of a kind that it holds, at any depth."""
    if isinstance(part, kind):
        yield part
    elif isinstance(part, tuple) or is_part(part):
        for member in part if isinstance(part, tuple) else (getattr(part, name) for name in part._declaration.fields):
            yield from parts_within(member, kind)


def _saved_fields(part: Any, path: str, seen: set[int]) -> Iterator[tuple[str, Any, str]]:
    for index, member in enumerate(part if isinstance(part, tuple) else ()):
        yield from _saved_fields(member, f"{path}.{index}", seen)
    if not is_part(part) or id(part) in seen:
        return
    seen.add(id(part))
    for name in part._declaration.fields:
        if name not in part._declaration.saved:
            yield from _saved_fields(getattr(part, name), f"{path}.{name}", seen)
        elif np.size(getattr(part, name)):  # A feature that is off has arrays with no columns.
            yield f"{path}.{name}", part, name


def _walk(parts: Mapping[str, object]) -> Iterator[tuple[str, Any, str]]:
    seen: set[int] = set()
    for path, part in parts.items():
        yield from _saved_fields(part, path, seen)


def saved_state(parts: Mapping[str, object]) -> dict[str, NDArray[Any]]:
    """The `Saved` fields of these parts and of the parts within them, by dotted path. Arrays are not copied.

    A part that fills its arrays from the top can name the rows in use, in a `rows_in_use` dictionary.
    """
    state = {}
    for path, part, name in _walk(parts):
        value, hint = getattr(part, name), part._declaration.fields[name]
        if hint in SCALAR_KINDS:
            state[path] = np.array(value, SCALAR_KINDS[hint])
        else:
            state[path] = value[: getattr(part, "rows_in_use", {}).get(name)]
    return state


def load_state(parts: Mapping[str, object], state: Mapping[str, Any]) -> None:
    """Undo `saved_state`, into parts that are newly built. A part can then work out the rest in `after_load`.

    In place of an array, `state` may hold something with its shape and type that can `pour` it.
    """
    fields = list(_walk(parts))
    for path, part, name in fields:
        stored, field = state[path], getattr(part, name)
        if not isinstance(field, np.ndarray):
            setattr(part, name, stored.item())
            continue
        rows = field[: stored.shape[0]] if name in getattr(part, "rows_in_use", {}) else field
        if (rows.shape, rows.dtype) != (stored.shape, stored.dtype):
            raise ValueError(f"{path} is {stored.dtype}{list(stored.shape)}, not {rows.dtype}{list(rows.shape)}")
        if isinstance(stored, np.ndarray):
            rows[...] = stored
        else:
            stored.pour(rows)
    for part in {id(part): part for _, part, _ in fields}.values():
        if hasattr(part, "after_load"):
            part.after_load()
