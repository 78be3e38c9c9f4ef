"""What a task can tell a learner beyond its spaces."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from rlrun.jit import Array
from rlrun.limits import require_memory

Outcome = tuple[float, int, float, bool]
"""Its chance, the next state, the reward, and whether the episode terminates."""
MODEL_TYPES = {"chances": float, "next_states": np.int64, "rewards": float, "terminates": bool, "starts": float}
KNOWN_AXES = {"features": 2, "weights": 1, "policy": 1, "behavior": 1}
SOLVING_BYTES = 24
"""For each pair of states."""


@dataclass(frozen=True, eq=False)
class Model:
    """The whole of a task whose observation is its state. The first four arrays are [state, action, outcome]."""

    chances: Array
    next_states: Array
    rewards: Array
    terminates: Array
    starts: Array  # The chance of starting in each state.

    def __post_init__(self) -> None:
        """Kernels may take its states as indices."""
        shape, states = np.shape(self.chances), len(self.starts)
        tables = self.next_states, self.rewards, self.terminates
        if (
            len(shape) != 3
            or (states,) != shape[:1]
            or np.ndim(self.starts) != 1
            or {*map(np.shape, tables)} != {shape}
        ):
            raise ValueError(
                "a model needs four arrays of the shape [state, action, outcome], and a start for each state"
            )
        if not (_are_chances(self.chances) and np.isin(self.next_states, np.arange(states)).all()):
            raise ValueError("the outcomes of each action must lead to states, with chances that add up to 1")
        if not (_are_chances(self.starts) and np.isfinite(self.rewards).all()):
            raise ValueError("a model needs finite rewards, and chances of starting that add up to 1")
        for name, kind in MODEL_TYPES.items():
            object.__setattr__(self, name, np.ascontiguousarray(getattr(self, name), kind))

    @classmethod
    def of(cls, starts: ArrayLike, actions: int, outcomes: Callable[[int, int], Sequence[Outcome]]) -> Self:
        """States and actions count from 0."""
        first = np.array(starts, np.float64)
        listed = [outcomes(state, action) for state in range(len(first)) for action in range(actions)]
        table = np.zeros((len(listed), max(map(len, listed)), 4))
        for row, own in zip(table, listed, strict=True):
            row[: len(own)] = own
        chances, following, rewards, ends = np.moveaxis(table, -1, 0).reshape(4, len(first), actions, -1).copy()
        return cls(chances, following, rewards, ends, first / (first.sum() or 1))

    def _moves(self, policy: Array) -> Array:
        """The chance of going on from each state to each other, under a policy of shape [state, action]."""
        require_memory(SOLVING_BYTES * len(policy) ** 2, "Solving the task's model", "Leave it out of knowledge().")
        moves, states = np.zeros((len(policy),) * 2), np.arange(len(policy))[:, None, None]
        np.add.at(moves, (states, self.next_states), policy[..., None] * self.chances * ~self.terminates)
        return moves

    def visited(self, policy: Array) -> Array:
        """The states in which the policy can come to act."""
        return np.flatnonzero(_spread(self.starts > 0, self._moves(policy) > 0))

    def values(self, policy: Array, gamma: float, states: Array) -> Array | None:
        """Solves v = r + γ P v over states that the policy never leaves. None if some return never ends."""
        moves = gamma * self._moves(policy)[np.ix_(states, states)]
        if not _spread(moves.sum(axis=1) < 1 - 1e-12, moves.T > 0).all():
            return None
        rewards = (policy[..., None] * self.chances * self.rewards).sum(axis=(1, 2))
        return np.linalg.solve(np.eye(len(states)) - moves, rewards[states])


def _are_chances(values: ArrayLike) -> bool:
    chances = np.asarray(values, np.float64)
    return bool((chances >= 0).all() and np.allclose(chances.sum(-1), 1))


def _spread(reached: Array, links: Array) -> Array:
    newest = reached
    while newest.any():
        newest = links[newest].any(axis=0) & ~reached
        reached = reached | newest
    return reached


@dataclass(frozen=True, eq=False)
class Knowledge:
    """Each is optional."""

    low: ArrayLike | None = None
    high: ArrayLike | None = None
    """Where observations mostly lie. A basis takes these in place of bounds that are infinite."""
    model: Model | None = None
    """It gives the true values that a prediction is scored against."""
    features: ArrayLike | None = None
    weights: ArrayLike | None = None
    """A row of features for each state, which basis=auto takes, and the weights to start from."""
    policy: Sequence[float] | None = None
    behavior: Sequence[float] | None = None
    """The chance of each action under the policy to predict, and under the one to follow meanwhile."""

    def __post_init__(self) -> None:
        if not isinstance(self.model, Model | None):
            raise ValueError("its knowledge's model must be a Model")
        for name, axes in KNOWN_AXES.items():
            if (given := getattr(self, name)) is None:
                continue
            values, are_chances = np.asarray(given, np.float64), name in ("policy", "behavior")
            if values.ndim != axes or not values.size or not np.isfinite(values).all():
                raise ValueError(
                    f"its knowledge's {name} must be a {'table' if axes > 1 else 'list'} of finite numbers"
                )
            if are_chances and (values < 0).any():
                raise ValueError(f"its knowledge's {name} has a chance below 0")
            if are_chances:
                object.__setattr__(self, name, values.tolist())
