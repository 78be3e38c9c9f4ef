"""Loads a checkpoint's state, and holds the values that kernels take as indices to their ranges.

A checksum shows only that a file is as it was written. It may have been written for other settings, or by another tool.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from rlrun.algos.linear.episodic import EpisodicRule
from rlrun.algos.linear.path import Path
from rlrun.algos.linear.q_sigma import QSigma
from rlrun.contract import Batch, Composite, Space, Spaces
from rlrun.contract.draws import Draws
from rlrun.contract.game import SEATS, GameBatch
from rlrun.games.league import ITSELF
from rlrun.games.seating import Seating
from rlrun.jit import Array, load_state, saved_state
from rlrun.jit.parts import parts_within
from rlrun.linear.features import Sparse
from rlrun.replay.linked import LinkedRing
from rlrun.replay.ring import TERMINATED, Ring
from rlrun.replay.rollout import Rollout
from rlrun.training.assembly import Assembly, in_lane


def load_checked(parts: Assembly, read: Callable[[str], Mapping[str, Array]]) -> None:
    """`read` gives a group of the checkpoint. A misfit raises ValueError."""
    state = read("state")
    try:
        load_state(parts.stateful, state)
    except IndexError as error:
        raise ValueError(error) from None
    for path, array in saved_state(parts.stateful).items():
        if array.shape != state[path].shape:
            raise ValueError(f"{path} has {state[path].shape[0]:,} rows, not {len(array):,}")
    for lane in parts.lanes:
        _batch(lane.batch, read(in_lane("pool", lane)).get("broken", np.zeros(0, np.int64)))
    for kind, check in CHECKS.items():
        found: list[Any] = list(parts_within(tuple(parts.stateful.values()), kind))
        for part in {id(each): each for each in found}.values():
            check(part)


def _within(name: str, values: Any, least: Any, end: Any) -> None:
    if not np.all((least <= values) & (values < end)):
        raise ValueError(f"its {name} are out of range")


def _observations(rows: Array, space: Space | Composite) -> None:
    for field in space.fields:
        if field.space.kind != "continuous":
            low, high = (bound.ravel().astype(np.int64) for bound in (field.space.low, field.space.high))
            _within("observations", field.view(rows), low, high + 1)


def _lists(rows: Array, spaces: Spaces) -> None:
    """Of a batch or a store. In a store, a list that does not fit its row lies there as bits."""
    if spaces.listed:
        counts, places = rows[:, :1], np.arange(rows.shape[1] - 1)
        _within("legal actions", counts, 0, spaces.choices + 1)
        _within("legal actions", rows[:, 1:][(places < counts) & (counts < rows.shape[1])], 0, spaces.choices)


def _batch(batch: Batch, broken: Array) -> None:
    _within("broken environments", broken, 0, batch.size)
    live = np.setdiff1d(np.flatnonzero(batch.asks), broken)
    _within("episode lengths", batch.t[live], 0, batch.max_steps)
    _observations(batch.obs[live], batch.spaces.obs)
    _lists(batch.legal[live], batch.spaces)
    if isinstance(batch, GameBatch):
        _within("seats", np.append(batch.actor[live], batch.next_mover[live]), 0, SEATS)


def _ring(ring: Ring) -> None:
    spaces, rows, edges = ring.batch.spaces, ring.size(), ring.edges_made
    _within("counts of rows", np.array([rows, edges, ring.edges_free]), 0, ring.capacity + 1)
    _within("links", ring.link[:rows], TERMINATED - edges, rows)
    _within("links", ring.free_edges[: ring.edges_free], 0, edges)
    if isinstance(ring, LinkedRing):
        _within("links", ring.edge_owner[:edges], 0, rows)
    for kept in ring.obs[:rows], ring.edge_obs[:edges]:
        _observations(kept, spaces.frame if isinstance(ring, LinkedRing) else spaces.obs)
    _observations(ring.open_obs[ring.open_obs.any(axis=1)], spaces.obs)  # The others may never have acted.
    for lists in ring.legal[:rows], ring.edge_legal[:edges], ring.open_legal:
        _lists(lists, spaces)
    for actions in (ring.action[:rows], ring.open_action) if len(spaces.action.counts) else ():
        _within("actions", actions, 0, spaces.action.counts)


def _rollout(rollout: Rollout) -> None:
    _within("counts of rows", rollout.ring.added, rollout.position, len(rollout.order) + 1)
    _within("minibatches", np.append(rollout.order, rollout.position), 0, len(rollout.order))


def _path(path: Path) -> None:
    _within("states", path.newest - path.depth * np.arange(len(path.newest)), 0, path.depth)
    _within("actions", path.action, 0, max(1, path.legal.shape[1]))


def _waiting(rule: Any) -> None:
    _within("waiting steps", rule.waiting, 0, rule.path.depth - 1)


def _draws(draws: Draws) -> None:
    _within("lessons", draws.lessons, 0, draws.last_lessons + 1)


def _seating(seating: Seating) -> None:
    _within("seats", seating.seat, 0, SEATS)
    _within("rivals", seating.rival, ITSELF, max(1, len(seating.league.ratings)))


CHECKS: dict[type, Callable[[Any], None]] = {
    Ring: _ring,
    Rollout: _rollout,
    Path: _path,
    EpisodicRule: _waiting,
    QSigma: _waiting,
    Sparse: lambda features: _within("features", features.indices, 0, features.size),
    Draws: _draws,
    Seating: _seating,
}
