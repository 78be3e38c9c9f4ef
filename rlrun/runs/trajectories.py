"""Transitions as the columns of a table, and back."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from rlrun.contract import Composite, Space, Spaces
from rlrun.contract.legal import as_lists, ids_of
from rlrun.contract.spaces import nested
from rlrun.runs.tables import Array, column, lists, read_parts


def to_columns(rows: Mapping[str, Array], spaces: Spaces) -> dict[str, Array | pa.Array]:
    """A discrete value is a number, any other array is a flat list, and a Dict or a Tuple is a struct."""
    columns: dict[str, Array | pa.Array] = dict(rows)
    columns["obs"] = _observations(rows["obs"], spaces.obs)
    columns["final_obs"] = _observations(rows["final_obs"], spaces.obs, rows["terminated"] | rows["truncated"])
    columns["action"] = _flat(rows["action"], spaces.action)
    if spaces.listed:
        columns["legal"] = lists(ids_of(rows["legal"]), rows["legal"][:, 0])
    elif not spaces.masked:
        del columns["legal"]
    return columns


def _flat(values: Array, space: Space) -> Array:
    return values.reshape((-1, space.size) if space.shape else -1)


def _observations(rows: Array, space: Space | Composite, present: Array | None = None) -> pa.Array:
    def struct(members: dict[Any, pa.Array]) -> pa.Array:
        absent = None if present is None else column(~present)
        return pa.StructArray.from_arrays(list(members.values()), list(map(str, members)), mask=absent)

    return nested(
        space.fields, (column(_flat(field.view(rows), field.space), present) for field in space.fields), struct
    )


def read_transitions(root: Path, spaces: Spaces) -> Iterator[dict[str, Array]]:
    """Part by part, with flat rows as a batch has them. `final_obs` has a row for each ending."""
    for table in read_parts(root, "trajectories"):
        columns = {name: table[name].combine_chunks() for name in table.column_names if name != "run_id"}
        observed = {name: _flat_rows(columns.pop(name).drop_null(), spaces.obs) for name in ("obs", "final_obs")}
        rows = {name: _numbers(values) for name, values in columns.items()}
        if spaces.listed:
            rows["legal"] = as_lists(rows["legal"], _numbers(columns["legal"].value_lengths()), spaces.choices)
        else:
            rows["legal"] = rows.get("legal", np.zeros(0, bool)).reshape(len(table), spaces.mask_width)
        actions = spaces.action.to_batch(rows["action"].reshape(len(table), *spaces.action.shape))
        yield rows | observed | {"action": actions.reshape(len(table), spaces.action.size)}


def _numbers(values: pa.Array) -> Array:
    return (values.flatten() if pa.types.is_list(values.type) else values).to_numpy(zero_copy_only=False, writable=True)


def _flat_rows(values: pa.Array, space: Space | Composite) -> Array:
    rows = np.zeros((len(values), space.size), space.dtype)
    for field in space.fields:
        member = values
        for key in field.keys:
            member = member.field(str(key))
        field.view(rows)[:] = _numbers(member).reshape(len(rows), field.space.size)
    return rows
