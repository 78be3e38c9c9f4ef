"""Finds what `demos` names, and gives it as a table."""

import contextlib
import io
import re
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from rlrun.errors import BadInput, first_line, require_extra
from rlrun.limits import require_memory
from rlrun.paths import found_from
from rlrun.runs.tables import column, read_parts

TEXT_SUFFIXES = ".csv", ".tsv", ".txt"
MINARI_ID = r"([\w-]{2,}/)*[\w-]+-v\d+"
HEADER = r"""(?im)^(?:.*?[,;\t|])?[ "']*action(?:\W?\w*\]?)[ "']*(?:[,;\t|].*)?$"""
"""A line with a column of actions. A spreadsheet may have titles above it."""
DECIMAL_COMMA, THOUSANDS_POINT = r"^\s*[-+−]?[\d.]*\d,\d+\s*$", r"^\s*[-+−]?[1-9]\d{0,2}\.\d{3}\s*$"
BYTES_A_NUMBER, BYTES_A_CHARACTER = 4, 4
"""The least memory that reading takes."""


def read_table(reference: str, origin: Path) -> pa.Table:
    path = found_from(origin, reference)
    try:
        if not path.exists() and re.fullmatch(MINARI_ID, reference):
            return _from_minari(_minari().storage.get_dataset_path(reference) / "data")
        if not path.exists():
            raise BadInput(f"there is no {path}.")
        if (path / "trajectories").is_dir():
            _check_size(path / "trajectories")
            return pa.concat_tables(read_parts(path, "trajectories"))
        if data := next((each for each in (path, path / "data") if (each / "metadata.json").is_file()), None):
            return _from_minari(data)
        _check_size(path)
        return _from_text(path) if path.suffix.lower() in TEXT_SUFFIXES else pq.read_table(path)
    except UnicodeDecodeError:
        raise BadInput("it is not text in UTF-8. Save it as CSV UTF-8.") from None
    except (OSError, pa.ArrowException) as error:
        raise BadInput(f"it cannot be read as a run, parquet, CSV or Minari's: {first_line(error)[:300]}") from None


def _check_size(path: Path) -> None:
    """Parquet can hold far more numbers than it has bytes."""
    needed = BYTES_A_CHARACTER * path.stat().st_size
    if path.suffix.lower() not in TEXT_SUFFIXES:
        needed = BYTES_A_NUMBER * sum(map(_count_numbers, path.rglob("*.parquet") if path.is_dir() else [path]))
    require_memory(needed, "reading it", "Keep fewer episodes.")


def _count_numbers(file: Path) -> int:
    with contextlib.suppress(OSError, pa.ArrowException):  # Reading it will say what is wrong.
        stored = pq.read_metadata(file)
        groups = map(stored.row_group, range(stored.num_row_groups))
        return sum(group.column(index).num_values for group in groups for index in range(group.num_columns))
    return 0


def _from_text(path: Path) -> pa.Table:
    """Every cell stays text, for `cells` to read by what its column means."""
    text = path.read_text("utf-8-sig")
    if not (header := re.search(HEADER, text)):
        raise BadInput("no line of it names a column action.")
    parsing = pyarrow.csv.ParseOptions(delimiter=max(",;\t|", key=header[0].count), newlines_in_values=True)
    data = re.sub(r"(?m)^[ \t]+$", "", text[header.start() :]).encode()
    names = pyarrow.csv.read_csv(io.BytesIO(f"{header[0]}\n".encode()), parse_options=parsing).column_names
    table = pyarrow.csv.read_csv(
        io.BytesIO(data),
        pyarrow.csv.ReadOptions(block_size=min(len(data) + 1, 2**30)),
        parsing,
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
    )
    if parsing.delimiter != "," and any(_first(DECIMAL_COMMA, cells) >= 0 for cells in table.columns):
        for name, cells in zip(names, table.columns, strict=True):
            if (row := _first(THOUSANDS_POINT, cells)) >= 0:
                raise BadInput(
                    f"column {name}, row {row + 1:,} holds {cells[row]}, whose point could mean two things, "
                    "since other cells have decimal commas. Leave out any thousands separator."
                )
    return table


def _first(pattern: str, cells: pa.ChunkedArray) -> int:
    """The row, or -1."""
    return pc.index(pc.match_substring_regex(cells, pattern), True).as_py()


def _minari() -> Any:
    return require_extra("minari", "A Minari dataset", "minari")


def _from_minari(data: Path) -> pa.Table:
    if not data.is_dir():
        raise BadInput(f"it is no file, and Minari has no dataset in {data.parent}.")
    try:
        tables = [_episode_table(episode) for episode in _minari().MinariDataset(data).iterate_episodes()]
    except (ImportError, KeyError, ValueError) as error:
        raise BadInput(f"Minari cannot read it: {first_line(error)}") from None
    return pa.concat_tables(tables) if tables else pa.table({})


def _episode_table(episode: Any) -> pa.Table:
    """Minari keeps an episode's last observation after the others."""
    t = np.arange(len(episode.rewards))

    def arrays(name: str, values: Any, rows: Any, present: Any = None) -> dict[str, pa.Array]:
        if isinstance(values, dict | tuple):
            members = values.items() if isinstance(values, dict) else enumerate(values)
            return {k: v for key, each in members for k, v in arrays(f"{name}.{key}", each, rows, present).items()}
        chosen = np.asarray(values)[rows]
        return {name: column(chosen.reshape(len(chosen), -1), present)}

    flags = {"reward": episode.rewards, "terminated": episode.terminations, "truncated": episode.truncations}
    masks = (episode.infos or {}).get("action_mask")
    return pa.table(
        {"episode": np.full(len(t), episode.id), "t": t, **flags}
        | arrays("obs", episode.observations, t)
        | arrays("final_obs", episode.observations, [-1], t == t[-1])
        | arrays("action", episode.actions, t)
        | ({} if masks is None else arrays("legal", masks, t))
    )
