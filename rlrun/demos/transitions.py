"""A table's rows as checked transitions, in the order of their episodes."""

import hashlib
import math
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np
import pyarrow.compute as pc

from rlrun.contract import Space, Spaces
from rlrun.contract.game import OWN, PLAYER, SEATS
from rlrun.contract.legal import as_lists
from rlrun.demos.cells import Cells, Columns, spread
from rlrun.demos.sources import read_table
from rlrun.errors import BadInput
from rlrun.jit import Array

ROUNDING = 1e-6
"""By this share of its size, a continuous action may lie past its bound."""
LINKS = "episode", "t", "terminated"


@dataclass(frozen=True)
class Transitions:
    """As a batch holds them, but with continuous actions in the task's units."""

    obs: Array
    legal: Array
    action: Array
    reward: Array
    terminated: Array
    continues: Array  # The next row is the same episode's next step.
    final_obs: Array
    final_row: Array  # In `final_obs`, or -1 if the row does not end its episode with a time limit.

    @property
    def digest(self) -> str:
        digest = hashlib.sha256()
        for field in fields(self):
            digest.update(np.ascontiguousarray(getattr(self, field.name)).data)
        return digest.hexdigest()[:16]


def read(reference: str, origin: Path, spaces: Spaces, best: float, outcomes: bool, rewards: bool) -> Transitions:
    """Cloning needs only `obs` and `action`. With `outcomes` the episodes must be known, and with `rewards` those."""
    try:
        return _transitions(Columns(read_table(reference, origin)), spaces, best, outcomes, rewards)
    except BadInput as error:
        raise BadInput(f"demos={reference}: {error}") from None


def _transitions(columns: Columns, spaces: Spaces, best: float, outcomes: bool, rewards: bool) -> Transitions:
    if not (count := columns.rows):
        raise BadInput("it has no rows. A run keeps them with record.trajectories.")
    every = np.ones(count, bool)
    obs, actions = _observations(columns, "obs", spaces, every), columns.require("action")
    action = _within(actions, spaces.action, every, bounded=True)
    action = action if spaces.action.kind == "continuous" else (action - spaces.action.low.ravel()).astype(np.int64)
    legal = _legal(columns, spaces, actions, action)

    if outcomes or best < 1:
        for name in *LINKS, *["reward"] * (rewards or best < 1), *["truncated"] * (best < 1):
            if columns.raw(name) is None:
                columns.require(name, ", which all but plain cloning needs")
    reward = _numbers(columns, "reward", count).astype(np.float64)
    if (too_large := np.abs(reward) > np.finfo(np.float32).max).any():
        columns.require("reward").refuse(too_large, "which is too large")
    terminated, truncated = (_flags(columns, name, count) for name in ("terminated", "truncated"))
    episode, t = _episodes(columns, count), _numbers(columns, "t", count)
    order = np.lexsort((t, episode))
    same = episode[order][1:] == episode[order][:-1]
    if times := columns.get("t") if columns.raw("episode") is not None else None:
        times.refuse(_marked(order[1:][same & (np.diff(t[order]) == 0)], count), "as another row of its episode does")
        ended = (terminated | truncated)[order][:-1]
        times.refuse(_marked(order[1:][same & ended], count), "but its episode has ended before")
    kept = _own(columns, spaces)
    if best < 1:
        kept = _in_best(columns, spaces, kept, episode, reward, terminated | truncated, best)
    order = order[kept[order]]
    continues = np.append((np.diff(episode[order]) == 0) & (np.diff(t[order]) == 1), False)

    cut = truncated & ~terminated & _has(columns, "final_obs", spaces) & outcomes
    final_obs = (
        spread(cut, _observations(columns, "final_obs", spaces, cut))[order][cut[order]] if cut.any() else obs[:0]
    )
    final_row = np.where(cut[order], np.cumsum(cut[order]) - 1, -1)
    ordered = (each[order] for each in (obs, legal, action, reward.astype(np.float32), terminated))
    return Transitions(*ordered, continues, final_obs, final_row)  # type: ignore[call-arg]


def _marked(rows: Array, count: int) -> Array:
    return np.isin(np.arange(count), rows)


def _names(name: str, spaces: Spaces) -> list[str]:
    return [".".join(map(str, (name, *field.keys))) for field in spaces.obs.fields]


def _has(columns: Columns, name: str, spaces: Spaces) -> Array | bool:
    cells = columns.get(_names(name, spaces)[0])
    return cells is not None and cells.counts > 0


def _observations(columns: Columns, name: str, spaces: Spaces, wanted: Array) -> Array:
    rows = np.zeros((np.count_nonzero(wanted), spaces.obs.size), spaces.obs.dtype)
    for field, column in zip(spaces.obs.fields, _names(name, spaces), strict=True):
        field.view(rows)[:] = _within(columns.require(column), field.space, wanted, field.space.kind != "continuous")
    return rows


def _within(cells: Cells, space: Space, wanted: Array, bounded: bool) -> Array:
    """Tasks often stray past the bounds of continuous observations, so those are not held to them."""
    values, low, high = cells.matrix(space.size, wanted), space.low.ravel(), space.high.ravel()
    if space.dtype.kind != "f":
        cells.refuse(spread(wanted, (values != np.rint(values)).any(1)), "where the task has whole numbers")
        bounded = True
    else:
        cells.refuse(spread(wanted, (np.abs(values) > np.finfo(space.dtype).max).any(1)), "which is too large")
    if bounded:
        slack = ROUNDING * np.abs(values) if space.dtype.kind == "f" else 0
        outside = ((values + slack < low) | (values - slack > high)).any(1)
        cells.refuse(spread(wanted, outside), f"outside the task's {low.min():g} to {high.max():g}")
    return values.astype(space.dtype)


def _legal(columns: Columns, spaces: Spaces, actions: Cells, action: Array) -> Array:
    count, cells = len(action), columns.get("legal") if spaces.masked else None
    if cells is None:
        masks = np.ones((count, spaces.mask_width), bool)
    elif spaces.listed and (cells.counts != spaces.choices).any():
        owners = np.repeat(np.arange(count), cells.counts)
        cells.refuse(_marked(owners[~np.isin(cells.values, np.arange(spaces.choices))], count), "which are not all ids")
        masks = np.zeros((count, spaces.choices), bool)
        masks[owners, cells.values.astype(np.int64)] = True
    else:
        marks = cells.matrix(spaces.choices)
        masks = marks != 0
        cells.refuse((masks != marks).any(1), "which is not a mask of true and false")
    if spaces.masked:
        starts = np.cumsum(spaces.action.counts) - spaces.action.counts
        actions.refuse(~np.take_along_axis(masks, starts + action, 1).all(1), "which its legal does not allow")
    return as_lists(np.nonzero(masks)[1], masks.sum(1), spaces.choices) if spaces.listed else masks


def _numbers(columns: Columns, name: str, count: int) -> Array:
    return cells.matrix(1)[:, 0] if (cells := columns.get(name)) else np.zeros(count)


def _flags(columns: Columns, name: str, count: int) -> Array:
    values = _numbers(columns, name, count)
    if not np.isin(values, (0, 1)).all():
        columns.require(name).refuse(~np.isin(values, (0, 1)), "which is not true or false")
    return values == 1


def _episodes(columns: Columns, count: int) -> Array:
    """Numbered in the order of their names. The tables of several runs may be joined, so `run_id` is part of a name."""
    number = np.zeros(count, np.int64)
    for name in "run_id", "episode":
        if (labels := columns.raw(name)) is not None and (name == "episode" or len(labels.unique()) > 1):
            try:
                keys = _numbers(columns, name, count)
            except BadInput:
                if name == "episode" and {None, ""} & set(labels.unique().to_pylist()):
                    raise
                keys = pc.rank(pc.cast(labels, "string").fill_null(""), tiebreaker="dense").to_numpy()
            ranks = np.unique(keys, return_inverse=True)[1]
            number = np.unique(number * count + ranks, return_inverse=True)[1]
    return number


def _own(columns: Columns, spaces: Spaces) -> Array:
    """A game's rows also hold the moves of opponents and of random openings, which demonstrate nothing."""
    own = _numbers(columns, PLAYER, columns.rows) == OWN if spaces.seats > 1 else np.ones(columns.rows, bool)
    if not own.any():
        raise BadInput(f"none of its moves is the policy's own, with {OWN} in the column {PLAYER}.")
    return own


def _in_best(
    columns: Columns, spaces: Spaces, own: Array, episode: Array, reward: Array, ends: Array, share: float
) -> Array:
    """Each seat of a game is an episode of its own, with the rewards that it had at both seats' moves.

    Only those that were recorded to their end count. Of equal ones the later do, since a learner improves.
    """
    seated, returns = episode, np.bincount(episode, reward)
    if spaces.seats > 1:
        columns.require("actor", ", which imitation.best needs in a game")
        seat = _flags(columns, "actor", len(episode))
        others = cells.matrix(1)[:, 0] if (cells := columns.get("other_reward")) else -reward
        seated, waiting = SEATS * episode + seat, SEATS * episode + ~seat
        returns = np.bincount(np.append(seated, waiting), np.append(reward, others))
    whole = np.unique(seated[own & np.isin(episode, episode[ends])])
    if not len(whole):
        raise BadInput("none of its episodes ends, so imitation.best has none to choose from.")
    ranked = whole[np.argsort(returns[whole].round(6), kind="stable")]
    return own & np.isin(seated, ranked[-math.ceil(share * len(whole)) :])
