"""The values that a task's observations and actions can take."""

import hashlib
import json
import math
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from rlrun.jit import Array

SpaceKind = Literal["continuous", "discrete", "multi-discrete", "multi-binary"]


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
        return math.prod(self.shape)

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
class Spaces:
    obs: Space
    action: Space
    masked: bool = False
    """Whether the task says which actions are legal."""

    @property
    def mask_width(self) -> int:
        return int(self.action.counts.sum()) if self.masked else 0

    def fits(self, other: "Spaces") -> bool:
        """Whether a policy for one can act in the other. The bounds of continuous observations do not matter."""
        ours, theirs = self.to_json(), other.to_json()
        if self.obs.kind == "continuous":
            ours["obs"] |= {bound: theirs["obs"][bound] for bound in ("low", "high")}
        return ours == theirs

    def to_json(self) -> dict[str, Any]:
        return {"obs": self.obs.to_json(), "action": self.action.to_json(), "masked": self.masked}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        return cls(Space.from_json(stored["obs"]), Space.from_json(stored["action"]), stored["masked"])

    def digest(self) -> str:
        return hashlib.sha256(json.dumps(self.to_json(), sort_keys=True).encode()).hexdigest()[:16]
