"""What a caller gives a stored policy, checked and laid out as a batch holds it."""

import functools
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rlrun.contract import Spaces
from rlrun.contract.spaces import Field
from rlrun.jit import Array


def _stacked(rows: Any) -> Array:
    """A column of a table is a vector of arrays."""
    array = np.asarray(rows)
    return np.array(array.tolist()) if array.dtype == object and array.ndim == 1 and len(array) else array


def _picked(obs: Any, field: Field) -> Any:
    """From a structure of arrays, or from a column of structures. A table's tuples have the keys "0", "1" and so on."""
    if field.keys and not isinstance(obs, Mapping | tuple):
        return [_picked(tuple(row) if isinstance(row, list) else row, field) for row in obs]
    for key in field.keys:
        obs = obs[str(key) if isinstance(obs, Mapping) and key not in obs else key]
    return obs


def _holds_ids(legal: Any) -> bool:
    """As the column `legal` does in the trajectories of a task that lists them."""
    return getattr(legal, "dtype", None) == np.dtype(object) and all(np.asarray(row).dtype != bool for row in legal)


def _from_ids(rows: Any, actions: int) -> Array:
    if not all(np.isin(ids, np.arange(actions)).all() for ids in rows):
        raise ValueError(f"the ids in legal must be from 0 to {actions - 1}")
    return np.array([np.isin(np.arange(actions), ids) for ids in rows], bool).reshape(len(rows), actions)


@functools.cache
def _largest(dtype: np.dtype[Any]) -> np.float64:
    return np.float64(np.finfo(dtype if dtype.kind == "f" else np.float64).max)


def checked_obs(spaces: Spaces, obs: Any) -> Array:
    space = spaces.obs
    arrays = [_checked_array(spaces, obs, field) for field in space.fields]
    if not space.fields[0].keys:
        return arrays[0]
    if len({len(array) for array in arrays}) > 1:
        raise ValueError(f"the arrays of obs differ in length: {[len(array) for array in arrays]}")
    rows = np.zeros((len(arrays[0]), space.size), space.dtype)
    for field, array in zip(space.fields, arrays, strict=True):
        field.view(rows)[:] = array
    return rows


def _checked_array(spaces: Spaces, obs: Any, field: Field) -> Array:
    space = field.space
    try:
        rows = _stacked(_picked(obs, field))
    except (KeyError, IndexError, TypeError):
        rows = np.array(None)
    if rows.ndim == 0 or rows.shape[1:] not in (space.shape, (space.size,)) or rows.dtype.kind not in "biuf":
        raise ValueError(f"{field.name} must be numbers of shape {['batch', *space.shape]}, not {list(rows.shape)}")
    if rows.dtype.kind == "f" and not np.abs(rows).max(initial=0) <= _largest(space.dtype):
        flaw = f"numbers that are too large for {space.dtype}" if np.isfinite(rows).all() else "NaN or infinity"
        raise ValueError(f"{field.name} holds {flaw}")
    if space.kind != "continuous" and not space.contains(rows.reshape(-1, *space.shape)):
        raise ValueError(f"{field.name} must be whole numbers from {space.low} to {space.high}")
    if space.dtype.kind != "f" and rows.dtype != space.dtype and (rows.astype(space.dtype) != rows).any():
        raise ValueError(f"{field.name} must hold values of {space.dtype}, as the task gives them, unscaled")
    if reading := spaces.reading:
        named = rows.reshape(-1, space.size)[:, reading.slots]
        for symbol in np.setdiff1d(named[named > 0], reading.symbols)[:1]:
            raise ValueError(f"{field.name} holds the id {symbol}, which the policy was not trained with")
    return rows.reshape(-1, space.size)


def checked_memory(width: int, memory: Any, rows: int) -> Array:
    shape = rows, width
    if memory is None:
        return np.zeros(shape, np.float32)
    checked = np.array(memory, np.float32)
    if checked.shape != shape or not np.isfinite(checked).all():
        raise ValueError(f"memory must be finite numbers of shape {list(shape)}, not {list(checked.shape)}")
    return checked


def checked_legal(spaces: Spaces, legal: ArrayLike, rows: int) -> Array:
    shape, counts = (rows, spaces.choices), spaces.action.counts
    mask = _from_ids(legal, shape[1]) if spaces.listed and _holds_ids(legal) else _stacked(legal)
    if mask.dtype != bool and not np.isin(mask, (0, 1)).all():
        raise ValueError("legal must be a mask of true and false, not ids or scores")
    mask = mask.astype(bool, copy=False)
    if mask.shape != shape:
        raise ValueError(f"legal must have shape {list(shape)}, not {list(mask.shape)}")
    if len(counts) and not np.logical_or.reduceat(mask, np.cumsum(counts) - counts, axis=1).all():
        raise ValueError("legal must allow at least one action in each row")
    return mask
