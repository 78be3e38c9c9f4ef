"""A run's parquet tables. Each is a folder of numbered parts, of which the first is empty and fixes the schema."""

import contextlib
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from rlrun.errors import Damaged
from rlrun.runs.directory import is_run
from rlrun.runs.files import reading, sync_folder, whole_file

if TYPE_CHECKING:
    import pandas as pd

Array = NDArray[Any]
TABLES = "metrics", "episodes", "evals", "trajectories"
PART_BYTES = 2**23
MOST_PENDING = 2000


def column(values: Array, present: Array | None = None) -> pa.Array:
    """Rows of numbers, or of lists if `values` has two axes. With `present`, the other rows are null.

    It is built from buffers because `pa.array` imports pandas, which takes a third of a second.
    """
    flat = np.ascontiguousarray(values).reshape(-1)
    if values.ndim == 1:
        data = np.packbits(flat, bitorder="little") if flat.dtype == bool else flat
        items = pa.Array.from_buffers(pa.from_numpy_dtype(flat.dtype), len(flat), [None, pa.py_buffer(data)])
        return items if present is None else items.take(_spread(present))
    # A plain list: some versions of pyarrow cannot read a fixed-size one that has null rows.
    return lists(flat, values.shape[1] * (np.ones(len(values), int) if present is None else present), present)


def lists(flat: Array, lengths: Array, present: Array | None = None) -> pa.Array:
    items, ends = column(flat), np.concatenate([[0], np.cumsum(lengths)]).astype(np.int32)
    buffers = [_validity(present), pa.py_buffer(ends)]
    return pa.Array.from_buffers(pa.list_(items.type), len(lengths), buffers, children=[items])


def _validity(present: Array | None) -> pa.Buffer | None:
    return None if present is None else pa.py_buffer(np.packbits(present, bitorder="little"))


def _spread(present: Array) -> pa.Array:
    return pa.Array.from_buffers(pa.int64(), len(present), [_validity(present), pa.py_buffer(np.cumsum(present) - 1)])


class TableWriter:
    def __init__(self, root: Path, name: str, run_id: str, parts: int) -> None:
        """Go on after the first `parts` parts. Later ones were written after the checkpoint, and are removed."""
        self.root, self.name, self.run_id, self.parts = root, name, run_id, parts
        self.pending: list[Mapping[str, Array]] = []
        self.pending_bytes = 0
        kept = set(map(part_name, range(max(parts, 1))))
        later = [path for path in _parts_found(root, name) if path.name not in kept]
        for path in reversed(later):
            path.unlink()
        if later:
            sync_folder(root / name)

    def append(self, rows: Mapping[str, Array]) -> None:
        """Keep the rows, to write them with later ones."""
        self.pending.append(rows)
        self.pending_bytes += sum(values.nbytes for values in rows.values())
        if self.pending_bytes >= PART_BYTES or len(self.pending) >= MOST_PENDING:
            self.flush()

    def flush(self) -> None:
        if self.pending:
            self.write({name: np.concatenate([rows[name] for rows in self.pending]) for name in self.pending[0]})
            self.pending, self.pending_bytes = [], 0

    def write(self, rows: Mapping[str, Array | pa.Array]) -> None:
        """Write a part now. Only the first may be empty."""
        count = len(rows["step"])
        if count == 0 and self.parts:
            return
        columns = {name: column(values) if isinstance(values, np.ndarray) else values for name, values in rows.items()}
        self._write_part(self.parts, columns, count)
        self.parts += 1

    def set_columns(self, prefix: str, names: list[str]) -> None:
        """Rewrite the parts so that these are the columns with that prefix. A new one is NaN in the rows so far."""
        self.flush()
        for number in reversed(range(self.parts)):
            path = self.root / self.name / part_name(number)
            if [name for name in pq.read_schema(path).names if name.startswith(prefix)] != names:
                old = _read_part(path, self.root)
                columns = {name: old[name] for name in old.column_names if not name.startswith((prefix, "run_id"))}
                columns |= {
                    name: old[name] if name in old.column_names else column(np.full(len(old), np.nan)) for name in names
                }
                self._write_part(number, columns, len(old))

    def _write_part(self, number: int, columns: Mapping[str, Any], count: int) -> None:
        table = pa.Table.from_arrays([*columns.values(), self._run_ids(count)], [*columns, "run_id"])
        counters = [field.name for field in table.schema if field.type == pa.int64()]
        with whole_file(self.root, f"{self.name}/{part_name(number)}") as file:
            pq.write_table(
                table,
                file,
                compression="lz4",
                use_dictionary=["run_id"],
                column_encoding=dict.fromkeys(counters, "DELTA_BINARY_PACKED"),
                write_statistics=["step", "episode"],
                write_page_checksum=True,
                store_schema=False,  # So that run_id reads as plain text.
            )

    def _run_ids(self, count: int) -> pa.Array:
        text = self.run_id.encode()
        words = pa.Array.from_buffers(
            pa.string(), 1, [None, pa.py_buffer(np.array([0, len(text)], np.int32)), pa.py_buffer(text)]
        )
        return pa.DictionaryArray.from_arrays(column(np.zeros(count, np.int32)), words)


def part_name(number: int) -> str:
    return f"part-{number:08d}.parquet"


def read_table(root: Path, name: str) -> "pd.DataFrame":
    # The parts' columns differ while `set_columns` is under way.
    return pa.concat_tables(read_parts(root, name), promote_options="default").to_pandas()


def column_names(root: Path, name: str) -> list[str]:
    with contextlib.suppress(OSError, pa.ArrowException):
        return pq.read_schema(root / name / part_name(0)).names
    return []


def read_parts(root: Path, name: str, wanted: list[str] | None = None) -> Iterator[pa.Table]:
    """The empty first part is left out, unless it is all that there is."""
    found, run = _parts_found(root, name), root if is_run(root) else None
    parts = [root / name / part_name(number) for number in range(len(found) or 1)]
    for missing in sorted(set(parts) - set(found)):
        raise Damaged(f"{missing} is missing", run)
    return (_read_part(part, run, wanted) for part in parts[1:] or parts)


def check_parts(root: Path, name: str, numbers: range) -> None:
    """Every page of them."""
    for number in numbers:
        _read_part(root / name / part_name(number), root)


def count_parts(root: Path, name: str) -> int:
    return len(_parts_found(root, name))


def _parts_found(root: Path, name: str) -> list[Path]:
    return sorted((root / name).glob("part-*.parquet"))


def _read_part(part: Path, run: Path | None, wanted: list[str] | None = None) -> pa.Table:
    with reading(part, run):
        file = pq.ParquetFile(pa.BufferReader(part.read_bytes()), page_checksum_verification=True)
        table = file.read(wanted, use_threads=False)
        if table.num_columns and len(table) != file.metadata.num_rows:
            raise ValueError(f"it has {len(table)} of its {file.metadata.num_rows} rows")
        return table


def read_columns(root: Path, name: str, wanted: list[str]) -> dict[str, Array]:
    """Those of the wanted columns that the table has, if it has rows. For many small tables this is far quicker."""
    chunks: dict[str, list[Array]] = defaultdict(list)
    for table in read_parts(root, name, list(dict.fromkeys(wanted))):
        for key, values in zip(table.column_names, table.columns, strict=True):
            chunks[key] += map(_to_numpy, values.chunks if len(table) else [])
    return {key: np.concatenate(arrays) for key, arrays in chunks.items() if arrays}


def _to_numpy(values: pa.Array) -> Array:
    """`to_numpy` would import pandas."""
    return np.from_dlpack(values.cast(pa.uint8())).view(bool) if values.type == pa.bool_() else np.from_dlpack(values)
