"""The values that a task's observations and actions can take."""

import functools
import hashlib
import json
import operator
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, dataclass
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from rlrun.contract import legal
from rlrun.contract.reading import Reading
from rlrun.jit import Array

SpaceKind = Literal["continuous", "discrete", "multi-discrete", "multi-binary"]
Keys = tuple[str | int, ...]
"""The way into a Dict or a Tuple."""
ALIGNMENT = 8
OPTIONAL = "frames", "listed", "seats", "encoding"


@dataclass(frozen=True, eq=False)
class Space:
    """Arrays between `low` and `high` inclusive, which also give the shape and type."""

    kind: SpaceKind
    low: Array
    high: Array

    @classmethod
    def box(cls, low: ArrayLike, high: ArrayLike, dtype: DTypeLike = np.float32) -> Self:
        return cls("continuous", np.array(low, dtype), np.array(high, dtype))

    @classmethod
    def discrete(cls, count: int, start: int = 0) -> Self:
        return cls("discrete", np.array(start, np.int64), np.array(start + count - 1, np.int64))

    @property
    def shape(self) -> tuple[int, ...]:
        return self.low.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.low.dtype

    @property
    def size(self) -> int:
        return self.low.size

    @property
    def nbytes(self) -> int:
        return self.low.nbytes

    @functools.cached_property
    def fields(self) -> list["Field"]:
        return [Field((), self, 0)]

    def mapped(self, change: Callable[["Space"], "Space"]) -> "Space":
        return change(self)

    @property
    def counts(self) -> Array:
        """The number of choices in each branch. A continuous space has no branches."""
        return (
            np.zeros(0, np.int64) if self.kind == "continuous" else (self.high - self.low).astype(np.int64).ravel() + 1
        )

    def from_batch(self, actions: Array) -> Array:
        """Rows of actions in the task's units. A batch numbers each branch's choices from 0."""
        shaped = actions.reshape(-1, *self.shape)
        if self.kind == "continuous":  # A float64 bound can lie between two float32 numbers.
            return np.minimum(np.maximum(shaped, self.low), self.high)
        return (shaped + self.low).astype(self.dtype)

    def to_batch(self, action: Array) -> Array:
        return (action if self.kind == "continuous" else action - self.low).ravel()

    def contains(self, values: Array) -> bool:
        whole = self.kind == "continuous" or (values % 1 == 0).all()
        return bool(whole and ((self.low <= values) & (values <= self.high)).all())

    def to_json(self) -> dict[str, Any]:
        def bound(values: Array) -> list[str]:
            """As text, since JSON has no infinity. A bound that is the same throughout stands once."""
            return [str(value) for value in values.ravel()[: 1 if (values == values.flat[0]).all() else None].tolist()]

        shape, dtype = list(self.shape), self.dtype.name
        return {"kind": self.kind, "shape": shape, "dtype": dtype, "low": bound(self.low), "high": bound(self.high)}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        def bound(texts: list[str]) -> Array:
            values = [text == "True" for text in texts] if stored["dtype"] == "bool" else texts
            return np.resize(np.array(values).astype(stored["dtype"]), stored["shape"])

        return cls(stored["kind"], bound(stored["low"]), bound(stored["high"]))


@dataclass(frozen=True)
class Field:
    """One array of an observation, and where it lies in the observation's flat row."""

    keys: Keys
    space: Space
    offset: int  # In bytes.

    @property
    def name(self) -> str:
        return "obs" + "".join(f"[{key!r}]" for key in self.keys)

    def pick(self, obs: Any) -> Any:
        """From an observation in the task's own structure."""
        return functools.reduce(operator.getitem, self.keys, obs)

    def view(self, rows: Array) -> Array:
        """Of a flat row, or of several. It is flat too."""
        return rows.view(np.uint8)[..., self.offset : self.offset + self.space.nbytes].view(self.space.dtype)


class Composite:
    """A Dict or a Tuple of spaces, at any depth. Its flat row is the bytes of each in turn, so each keeps its type."""

    kind, dtype = "composite", np.dtype(np.uint8)

    def __init__(self, members: Iterable[tuple[Keys, Space]]) -> None:
        self.fields: list[Field] = []
        self.size = 0
        for keys, space in members:
            self.fields.append(Field(keys, space, self.size))
            self.size += -(-space.nbytes // ALIGNMENT) * ALIGNMENT
        self.nbytes = self.size

    def mapped(self, change: Callable[[Space], Space]) -> "Composite":
        return Composite((field.keys, change(field.space)) for field in self.fields)

    def to_json(self) -> dict[str, Any]:
        return {"kind": self.kind, "fields": [{"keys": list(f.keys), **f.space.to_json()} for f in self.fields]}


def nested(fields: list[Field], values: Iterable[Any], join: Callable[[dict[Any, Any]], Any] | None = None) -> Any:
    """A value for each field, in the task's own structure. `join` replaces its dictionaries and tuples."""

    def build(members: list[tuple[Keys, Any]]) -> Any:
        if not members[0][0]:
            return members[0][1]
        heads = dict.fromkeys(keys[0] for keys, _ in members)
        built = {head: build([(keys[1:], value) for keys, value in members if keys[0] == head]) for head in heads}
        return join(built) if join else tuple(built.values()) if list(heads) == list(range(len(heads))) else built

    return build([(field.keys, value) for field, value in zip(fields, values, strict=True)])


def structured(space: Space | Composite, rows: Array) -> Any:
    """A copy of a flat row, or of several, as the task would give it."""
    arrays = (field.view(rows).reshape((*rows.shape[:-1], *field.space.shape)).copy()[()] for field in space.fields)
    return nested(space.fields, arrays)


@dataclass(frozen=True)
class Spaces:
    obs: Space | Composite
    action: Space
    masked: bool = False
    """Whether the task says which actions are legal."""
    frames: int = 1
    """Above 1, each array of an observation holds that many frames along a first axis, with the newest last."""
    listed: bool = False
    """Whether it says so by their ids, which suits hundreds of discrete actions of which few are legal."""
    seats: int = 1
    reading: Reading | None = None
    encoding: str | None = None
    """A simulator's own name for the meaning of its observations and actions."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "masked", self.masked or self.listed)
        if self.reading:
            self.reading.check(self.obs.size)

    @property
    def choices(self) -> int:
        return sum(self.action.counts.tolist())

    @property
    def mask_width(self) -> int:
        return self.choices if self.masked else 0

    @property
    def legal_width(self) -> int:
        return self.mask_width + self.listed

    @property
    def legal_type(self) -> np.dtype[Any]:
        return np.dtype(legal.ID if self.listed else bool)

    @property
    def frame(self) -> Space | Composite:
        if self.frames == 1:
            return self.obs
        return self.obs.mapped(lambda space: Space(space.kind, np.array(space.low[0]), np.array(space.high[0])))

    def changes_from(self, old: "Spaces", loosely: bool = False) -> str:
        """In words. `loosely` passes over what a policy can act without: continuous bounds, and unused symbols."""
        before, after = dict(old._facts(loosely)), dict(self._facts(loosely))
        for name in {name for name, _ in before} ^ {name for name, _ in after}:
            return f"{name} is {'gone' if (name, 'kind') in before else 'new'}"
        changed = [(key, before[key], after[key]) for key in before if before[key] != after.get(key, before[key])]
        return "; ".join(
            f"the {fact} of {name} was {_brief(was)} and is {_brief(now)}" for (name, fact), was, now in changed
        ) or self._changed_symbols(old, loosely)

    @property
    def symbols(self) -> set[int]:
        return set(self.reading.symbols if self.reading else ())

    def _changed_symbols(self, old: "Spaces", loosely: bool) -> str:
        if new := self.symbols - old.symbols:
            return f"the task has ids that the run never saw, {_brief(sorted(new))}"
        gone = old.symbols - self.symbols
        return f"the ids {_brief(sorted(gone))} are gone" if gone and not loosely else ""

    def _facts(self, loosely: bool) -> Iterator[tuple[tuple[str, str], Any]]:
        for name, space in [*((field.name, field.space) for field in self.obs.fields), ("the action", self.action)]:
            for fact, value in space.to_json().items():
                if not (
                    loosely and space is not self.action and space.kind == "continuous" and fact in ("low", "high")
                ):
                    yield (name, fact + " bound" * (fact in ("low", "high"))), value
        yield ("the task", "order of arrays"), [field.name for field in self.obs.fields]
        yield ("the task", "use of masks"), self.masked
        yield ("the task", "stack of frames"), self.frames
        yield ("the task", "use of lists of legal actions"), self.listed
        yield ("the task", "number of seats"), self.seats
        yield ("the task", "use of symbols"), self.reading is not None
        yield ("the task", "encoding"), self.encoding

    def to_json(self) -> dict[str, Any]:
        """What is at its default is left out, so that a new field changes no digest."""
        more = {name: getattr(self, name) for name in OPTIONAL if getattr(self, name) != getattr(Spaces, name)}
        more |= {"reading": asdict(self.reading)} if self.reading else {}
        return {"obs": self.obs.to_json(), "action": self.action.to_json(), "masked": self.masked, **more}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        members = [(tuple(field["keys"]), Space.from_json(field)) for field in stored["obs"].get("fields", ())]
        obs = Composite(members) if members else Space.from_json(stored["obs"])
        more = {name: stored[name] for name in OPTIONAL if name in stored}
        reading = Reading.from_json(stored.get("reading"))
        return cls(obs, Space.from_json(stored["action"]), stored["masked"], reading=reading, **more)

    def digest(self) -> str:
        return hashlib.sha256(json.dumps(self.to_json(), sort_keys=True).encode()).hexdigest()[:16]


def _brief(fact: Any) -> str:
    if not isinstance(fact, list):
        return str(fact).lower()
    return f"[{', '.join(map(str, fact[:8]))}{', ...' * (len(fact) > 8)}]"
